import gymnasium as gym
import numpy as np
import pytest

from trimmer_benchmarks.speed import plain
from trimmer_env import ENV_ID
from trimmer_env.data import rows
from trimmer_env.data.video import Video
from trimmer_env.rewards.objective import Objective
from trimmer_env.rewards.paper import EntropyTerms, entropy


def terms(reward, features, selected):
    return Objective(reward).prepare(Video.of(features))(selected)


def case(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 70))
    features = rng.gamma(1, 1, (n, 12))[rng.integers(0, n, n)]  # with repeated rows
    return features, rng.random(n) < rng.choice([0, 0.05, 0.5, 1])


@pytest.mark.parametrize("seed", range(60))
def test_reward_equals_the_equations(seed):
    features, selected = case(seed)
    assert terms("paper", features, selected)["reward"] == pytest.approx(plain.reward(features, selected))


def test_known_values():
    assert entropy(np.zeros((1, 8))) == pytest.approx([np.log(8)])
    paper, selected = EntropyTerms(np.array([1.0, 2.0, 4.0])), np.array([True, False, True])
    assert paper.ptrim(selected) == 0.5
    assert paper.ptrim(selected, "selected") == 0.75
    assert paper.rep(selected) == pytest.approx(np.exp(-1 / 3))


def test_one_dominant_dimension_gives_a_finite_reward():
    features = np.eye(3) * 1e4
    assert np.isfinite(list(terms("paper", features, np.ones(3, bool)).values())).all()


@pytest.mark.parametrize("seed", range(30))
def test_dr_dsn_equals_its_definition(seed):
    features, selected = case(seed)
    selected[0] = True
    units, picks = features / np.linalg.norm(features, axis=1, keepdims=True), np.flatnonzero(selected)
    expected = (plain.dr_dsn_diversity(units, picks) + plain.dr_dsn_representativeness(units, picks)) / 2
    assert terms("dr-dsn", features, selected)["reward"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("n", [60, 2500])
def test_novelty_finds_the_unusual_rows(n):
    features = np.random.default_rng(0).normal(size=(n, 16))
    features[[7, 31]] *= 5
    assert set(np.argsort(rows.novelty(features))[-2:]) == {7, 31}
    assert not rows.novelty(np.full((n, 16), 0.3)).any()


@pytest.mark.parametrize("n", [80, 2400])
def test_smoothing_evens_out_scenes_and_keeps_them_apart(n):
    rng, second = np.random.default_rng(0), np.arange(n) >= n // 2
    scores = 0.3 + 0.4 * second + rng.uniform(-0.25, 0.25, n)
    smoothed = rows.smooth_scores(np.eye(2)[second.astype(int)] + rng.normal(0, 0.01, (n, 2)), scores)
    assert smoothed[:30] == pytest.approx(0.3, abs=0.05) and smoothed[-30:] == pytest.approx(0.7, abs=0.05)


def test_reference_reward_on_tvsum(real_data):
    env = gym.make(ENV_ID, dataset="tvsum")
    env.reset(options={"video": "video_1"})
    _, reward, _, _, info = env.step(np.arange(env.action_space.n) % 3 == 0)
    assert (info["ptrim"], reward) == pytest.approx((0.014797, 0.862901), abs=1e-6)
