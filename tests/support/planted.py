"""A task with a known answer: select the rows whose first feature is positive."""

import gymnasium as gym
import h5py
import numpy as np

from trimmer_env import ENV_ID
from trimmer_env.data.spec import FeatureSpec
from trimmer_pretrain.metadata import Architecture
from trimmer_pretrain.network import Scorer


def reward(features, selected):
    return float((selected == (features[:, 0] > 0)).mean())


def task(**options):
    rng = np.random.default_rng(0)
    with h5py.File("planted.h5", "w") as file:
        for index in range(4):
            file[f"video_{index}/features"] = rng.normal(size=(10 + 3 * index, 3))
    return gym.make(ENV_ID, dataset="planted.h5", **{"reward": reward} | options)


def scorer():
    return Scorer(FeatureSpec(3), Architecture((16,)))


def accuracy(agent):
    unseen = np.random.default_rng(1).normal(size=(300, 3))
    return reward(unseen, agent.score(unseen) > 0.5)
