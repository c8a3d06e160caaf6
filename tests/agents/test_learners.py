import itertools
import warnings

import gymnasium as gym
import numpy as np
import planted
import pytest
import torch
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.env_checker import check_env

from trimmer_agents.baselines import DirectSearch
from trimmer_agents.curves import Recorder
from trimmer_agents.protocol import load_agent
from trimmer_agents.reinforce import Reinforce, ReinforceConfig, anchor_loss, percentage_loss, policy_loss
from trimmer_agents.sb3 import FlatFeatures, FramePolicy, check_rollout
from trimmer_agents.settings import AgentSettings
from trimmer_env import ENV_ID, TrimmerError
from trimmer_env.data.spec import FeatureSpec
from trimmer_pretrain.metadata import Architecture
from trimmer_pretrain.network import Scorer


def test_losses_equal_their_definitions():
    logits = torch.tensor([0.3, -1.0], requires_grad=True)
    actions, advantages, p = torch.tensor([[1.0, 0], [1, 1]]), torch.tensor([2.0, -0.5]), logits.detach().sigmoid()
    policy_loss(logits, actions, advantages).backward()
    torch.testing.assert_close(-logits.grad, (advantages[:, None] * (actions - p)).mean(0))
    assert percentage_loss(torch.zeros(3), 0.2).item() == pytest.approx(0.09)
    kl = torch.distributions.kl_divergence(torch.distributions.Bernoulli(p), torch.distributions.Bernoulli(1 - p))
    torch.testing.assert_close(anchor_loss(logits, -logits), kl.mean())


def test_baselines():
    agent = Reinforce(planted.scorer(), 0)
    assert agent.baseline("a", np.array([1.0, 3.0])) == 2
    assert agent.baseline("b", np.array([50.0])) == 50
    assert agent.baseline("a", np.array([12.0])) == 2 and agent.moving_averages["a"] == pytest.approx(3)
    agent.config = ReinforceConfig(baseline="leave-one-out")
    assert agent.baseline("a", np.array([0.0, 3, 6])).tolist() == [4.5, 3, 1.5]


@pytest.mark.parametrize(
    ("name", "options"),
    [("reinforce", {}), ("reinforce", {"baseline": "leave-one-out"}), ("a2c", {"n_steps": 15}), ("ppo", {})],
)
def test_learns_a_planted_task_within_the_exact_budget(name, options):
    agent, env = load_agent(name)(planted.scorer(), 0), Recorder(planted.task(), 20, lambda: None)
    agent.configure(AgentSettings(epochs=49, episodes=5, lr=0.02, options=options))
    assert planted.accuracy(agent) < 0.7
    agent.learn(env)
    assert planted.accuracy(agent) > 0.8 and env.played == 49 * 5 * 4


def test_a_reward_wrapper_takes_effect():
    agent = Reinforce(planted.scorer(), 0, ReinforceConfig(epochs=50, lr=0.02))
    agent.learn(gym.wrappers.TransformReward(planted.task(pad=False), lambda reward: -reward))
    assert planted.accuracy(agent) < 0.2


def test_the_anchor_stops_the_policy_at_its_fixed_point():
    """Each selected row earns 1 / N, so the optimum is the Stage 1 logit plus 1 / anchor."""

    def shift(anchor):
        env = planted.task(pad=False, reward=lambda _, selected: selected.mean())
        agent = Reinforce(planted.scorer(), 0, ReinforceConfig(50, 16, 0.01, rate_weight=0, anchor=anchor))
        before = agent.policy(env, "video_3")
        agent.learn(env)
        return (agent.policy(env, "video_3") - before).mean().item()

    assert [shift(1.0), shift(2.0)] == pytest.approx([1, 0.5], abs=0.15) and shift(0) > 4


def test_unit_norm_features_get_the_stronger_anchor_unless_it_is_given():
    def anchor(scale, **options):
        agent = Reinforce(Scorer(FeatureSpec(3, scale), Architecture((4,))), 0)
        unconfigured = agent.config.anchor
        agent.configure(AgentSettings(1, 5, options=options))
        return unconfigured, agent.config.anchor

    assert [anchor(1), anchor(25), anchor(25, anchor=0)] == [(0.1, 0.1), (1, 1), (1, 0)]


def test_one_huge_reward_does_not_end_learning():
    def accuracy(seed, **options):
        rewards = itertools.count()
        env = gym.wrappers.TransformReward(planted.task(pad=False), lambda r: 1e7 if next(rewards) == 0 else r)
        config = ReinforceConfig(epochs=50, lr=0.02, baseline="leave-one-out", **options)
        agent = Reinforce(planted.scorer(), seed, config)
        agent.learn(env)
        return planted.accuracy(agent)

    clipped, unclipped = ([accuracy(seed, **options) for seed in range(4)] for options in ({}, {"max_grad_norm": 0}))
    assert np.mean(clipped) > 0.8 > np.mean(unclipped)


def test_direct_search_finds_the_optimum():
    agent, features = DirectSearch(None, 0), np.random.default_rng(0).normal(size=(30, 3))
    agent.learn(planted.task())
    assert planted.reward(features, agent.score(features)) == 1


@pytest.mark.parametrize("algorithm", [PPO, A2C])
def test_the_policy_starts_as_the_scorer_and_saves_and_loads(algorithm):
    env = FlatFeatures(gym.make(ENV_ID))
    scorer = Scorer(env.unwrapped.feature_spec, seed=1)
    batch = {"batch_size": 4} if algorithm is PPO else {}
    model = algorithm(FramePolicy, env, n_steps=4, policy_kwargs={"scorer": scorer}, device="cpu", seed=0, **batch)
    observation, info = env.reset(options={"video": "video_1"})
    features = observation["features"].reshape(-1, 64)[: info["n_rows"]]
    distribution = model.policy.get_distribution(model.policy.obs_to_tensor(observation)[0])
    probabilities = distribution.distribution.probs[0].detach().numpy()
    assert probabilities[: len(features)] == pytest.approx(scorer.score(features), abs=1e-6)
    assert not probabilities[len(features) :].any()
    assert distribution.entropy().item() == pytest.approx(len(features) * np.log(2), rel=0.01)

    model.learn(4).save("model.zip")
    loaded = algorithm.load("model.zip", device="cpu")
    assert np.array_equal(loaded.policy.score(features), model.policy.score(features))
    assert not np.array_equal(loaded.policy.score(features), scorer.score(features))
    assert env.action_space.contains(loaded.predict(observation)[0].astype(np.int8))


def test_passes_sb3s_checker_without_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(FlatFeatures(gym.make(ENV_ID)))


def test_a_rollout_that_cannot_fit_is_refused():
    with pytest.raises(TrimmerError, match="n_steps"):
        check_rollout(20_480, (36_000, 2048))


@pytest.mark.parametrize("policy", [FramePolicy, "MultiInputPolicy"])
def test_sb3_on_an_unpadded_env_says_what_it_needs(policy):
    with pytest.raises(TrimmerError, match="pad=True"):
        PPO(policy, gym.make(ENV_ID, pad=False))
