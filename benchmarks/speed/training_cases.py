"""Speed cases of the two stages and the agents."""

import tempfile
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import torch

from trimmer_agents.protocol import load_agent
from trimmer_agents.settings import AgentSettings
from trimmer_benchmarks.speed.inputs import Inputs
from trimmer_benchmarks.speed.plain_training import PlainTrainer
from trimmer_benchmarks.speed.timing import TRIMMER, Pair, Timing, timed, timed_command
from trimmer_env import ENV_ID
from trimmer_env.data.dataset import open_dataset
from trimmer_pretrain.device import choose_device, uses_bf16
from trimmer_pretrain.network import Scorer
from trimmer_pretrain.stage1 import Stage1Config, pretrain

EPOCHS = 9, 6  # a tenth of the paper's two stages: what a stage does only once then weighs little


class _Bench:
    """Videos of `n` rows, or the dataset's own first videos if `n` is 0. Timings are for one step."""

    def __init__(self, inputs: Inputs, n: int) -> None:
        self.source = inputs.unlabelled([n] * (8 if n < 1000 else 1)) if n else inputs.dataset
        self.dataset, self.device = open_dataset(self.source), choose_device(inputs.device)
        self.keys, self.scorer = self.dataset.keys[:16], Scorer(self.dataset.spec).to(self.device)
        torch.optim.Adam(self.scorer.parameters())  # its first use imports for a second or two

    def _timed(self, work: Callable[[], object], epochs: int) -> Timing:
        def finished() -> None:
            work()
            if self.device.type != "cpu":
                torch.accelerator.synchronize()

        return timed(finished).per(epochs * len(self.keys))

    def stage1(self, epochs: int = 1) -> Timing:
        config = Stage1Config(epochs, mask_ratio=(0.3, 0.3))  # as the baseline masks
        bf16 = uses_bf16(self.device)
        return self._timed(lambda: pretrain(self.scorer, self.dataset, self.keys, config, 0, bf16), epochs)

    def agent(self, name: str, epochs: int = 1) -> Timing:
        agent: Any = load_agent(name)(self.scorer, 0)
        agent.configure(AgentSettings(epochs, 5, device=str(self.device), bf16=uses_bf16(self.device)))
        pad = getattr(agent, "padded", True)
        env = gym.make(ENV_ID, dataset=self.source, videos=self.keys, pad=pad, disable_env_checker=True)
        return self._timed(lambda: agent.learn(env), epochs)

    def plain(self, step: Callable[[PlainTrainer, torch.Tensor], object], epochs: int = 1) -> Timing:
        trainer = PlainTrainer(self.dataset.spec.width, self.device)
        videos = [self.scorer.prepare(self.dataset.features(key)) for key in self.keys]
        return self._timed(lambda: [step(trainer, rows) for rows in videos * epochs], epochs)

    def forward_and_backward(self) -> Timing:
        return self.plain(lambda _, rows: self.scorer(rows).sum().backward())


def stage1(inputs: Inputs, n: int) -> Pair:
    bench = _Bench(inputs, n)
    return bench.stage1(), bench.plain(PlainTrainer.stage1_step)


def reinforce(inputs: Inputs, n: int) -> Pair:
    bench = _Bench(inputs, n)
    return bench.agent("reinforce", EPOCHS[1]), bench.plain(PlainTrainer.stage2_step, EPOCHS[1])


def _both(first: Timing, second: Timing) -> Timing:
    return Timing(90 * first.seconds + 60 * second.seconds, second.peak_mb)


def recipe(inputs: Inputs, _size: str) -> Pair:
    bench = _Bench(inputs, 0)
    first, plain_first = bench.stage1(EPOCHS[0]), bench.plain(PlainTrainer.stage1_step, EPOCHS[0])
    second, plain_second = bench.agent("reinforce", EPOCHS[1]), bench.plain(PlainTrainer.stage2_step, EPOCHS[1])
    return _both(first, second), _both(plain_first, plain_second)


def a2c(inputs: Inputs, n: int) -> Pair:
    bench = _Bench(inputs, n)
    return bench.agent("a2c").per(5), bench.forward_and_backward()


def ppo(inputs: Inputs, n: int) -> Pair:
    bench = _Bench(inputs, n)
    return bench.agent("ppo").per(5), bench.forward_and_backward()


def _train(inputs: Inputs, dataset: str, arguments: str) -> Timing:
    with tempfile.TemporaryDirectory(dir=inputs.scratch) as out:
        return timed_command(
            *TRIMMER, "train", "--dataset", dataset, "--device", inputs.device, "--out", out, *arguments.split()
        )


def train_command(inputs: Inputs, agent: str) -> Pair:
    return _train(inputs, inputs.dataset, f"--agent {agent} --fold 0 --pretrain-epochs 1 --epochs 1"), None


def plus(inputs: Inputs, _size: str) -> Pair:
    """The paper recipe's five folds take too long to repeat here: its time is its steps times their measured cost."""
    ours, bench = _train(inputs, inputs.dataset, "--recipe plus"), _Bench(inputs, 0)
    lengths = bench.dataset.lengths
    videos = (
        4 * sum(lengths.values()) / sum(lengths[key] for key in bench.keys) * len(bench.keys)
    )  # each trains in 4 folds
    return ours, Timing(videos * _both(bench.stage1(EPOCHS[0]), bench.agent("reinforce", EPOCHS[1])).seconds, 0)


def many_videos(inputs: Inputs, n_videos: int) -> Pair:
    dataset = inputs.unlabelled([50] * (n_videos - 1) + [10_000])
    return _train(inputs, dataset, "--recipe plus --members 1 --pretrain-epochs 1 --epochs 1 --episodes 2"), None
