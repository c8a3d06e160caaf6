"""`VideoSummarize-v0` and `VideoSummarizeBudget-v0`, which are one class with other defaults."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NoReturn, cast

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from trimmer_env import render
from trimmer_env.budget import Budget
from trimmer_env.data.combined import joined
from trimmer_env.data.dataset import open_dataset
from trimmer_env.data.video import Video
from trimmer_env.data.video_set import VideoSet
from trimmer_env.rewards.objective import Objective, RewardChoice
from trimmer_env.rewards.paper import Delta
from trimmer_env.rewards.reward import PreparedReward
from trimmer_env.support.errors import TrimmerError, require
from trimmer_env.support.limits import MAX_PADDED_VALUES

Observation = dict[str, np.ndarray]


class _NoShape:
    """Stands for a `Sequence`'s shape of None, so that a library that sizes a buffer by it says what is wrong."""

    def __bool__(self) -> bool:
        return False

    def __iter__(self) -> NoReturn:
        raise TrimmerError("With pad=False observations have no fixed shape; Stable-Baselines3 needs pad=True.")


class _Rows(spaces.Sequence):
    @property
    def shape(self) -> Any:
        return _NoShape()


class VideoSummarizeEnv(gym.Env[Observation, np.ndarray]):
    """Select the frames of a video in one step.

    Observation: `features`, (max_frames, d) float32 as the dataset stores them, zero padded, and
    `mask`, (max_frames,), 1 on real rows. `max_frames` is the longest video of the whole dataset.

    Action: MultiBinary(max_frames) of any dtype. Bits in the padding are ignored.

    Reward: R_PTRIM + lam * R_REP (Eq. 6), unless `reward` names another. `info` always has `video`
    and `n_rows`, and after the step `selection_rate`, the reward's terms, and `ptrim` and `rep` or,
    with a budget, `overrun`. No human label is read.

    Budget: the selected rows play in order until time is up, and the reward is that of those which
    played, less the `overrun`: the share of the selected time that did not. One row always plays.
    `VideoSummarizeBudget-v0` sets `budget=0.15` and `reward="coverage"`.

    End: every episode terminates after one step.

    Args:
        dataset: `demo` (synthetic), a name, or the path of an .h5 file.
        data_dir: where names are looked up.
        videos: the keys to serve; default all.
        order: `shuffle` serves every video once a pass; `sequential` keeps the order of `videos`.
            `reset(options={"video": key})` picks one.
        pad: False gives each episode its video's own length, and `action_space` follows it.
        reward: `paper`, `ptrim`, `rep`, `dr-dsn`, `novelty`, `coverage`, a function of the (n, d) features
            and the (n,) bool selection, a class or object with `prepare(video)`, or either as `module:Name`.
        budget: the share of the video's time that a summary may take; None sets no limit.
        all_streams: `features` holds every stream that all videos have, side by side.
        lam: the weight of R_REP.
        delta: Δ_t against the previous frame of the `video`, or the previous `selected` one.
        temperature: of the softmax in Eq. 2.
        render_mode: `rgb_array` or `ansi`.
    """

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        dataset: str | Path | VideoSet = "demo",
        *,
        data_dir: str | Path | None = None,
        videos: Sequence[str] | None = None,
        order: Literal["shuffle", "sequential"] = "shuffle",
        pad: bool = True,
        reward: RewardChoice = "paper",
        budget: float | None = None,
        all_streams: bool = False,
        lam: float = 0.85,
        delta: Delta = "video",
        temperature: float = 1.0,
        render_mode: str | None = None,
    ) -> None:
        require(order in ("shuffle", "sequential"), f"Unknown order {order!r}; use shuffle or sequential.")
        known_mode = render_mode in (None, *self.metadata["render_modes"])
        require(known_mode, f"Unknown render_mode {render_mode!r}; use rgb_array or ansi.")
        data = dataset if isinstance(dataset, VideoSet) else open_dataset(dataset, data_dir)
        self._data = data = joined(data, data.shared_streams) if all_streams else data
        if videos is None:
            videos = data.keys
        self.videos = [videos] if isinstance(videos, str) else list(videos)
        require(self.videos, "videos is empty; name at least one, or leave it out.")
        for key in self.videos:
            data.video(key)  # refuses an unknown key
        self.order, self.pad, self.render_mode = order, pad, render_mode
        self.objective = Objective(reward, lam, delta, temperature, budget)
        self.budget = budget
        self.feature_spec, self.max_frames = data.spec, max(data.lengths.values())

        low, high, width = data.low, max(data.high, data.low + 1), data.spec.width
        if pad:
            require(
                self.max_frames * width <= MAX_PADDED_VALUES,
                f"A padded observation of {self.max_frames:,} x {width:,} is past the limit of "
                f"{MAX_PADDED_VALUES:,} values; use pad=False (`padded = False` on an agent).",
            )
            features: spaces.Space = spaces.Box(low, high, (self.max_frames, width), np.float32)
            mask: spaces.Space = spaces.MultiBinary(self.max_frames)
        else:
            features = _Rows(spaces.Box(low, high, (width,), np.float32), stack=True)
            mask = _Rows(spaces.Discrete(2), stack=True)
        self.observation_space = cast(spaces.Space, spaces.Dict(features=features, mask=mask))
        self.action_space = spaces.MultiBinary(self.max_frames)

        self._served = set(self.videos)
        self._queue: list[str] = []
        self._rewards: dict[str, PreparedReward] = {}
        self._key, self._running = "", False
        self._features, self._selected = np.zeros((0, width), np.float32), np.zeros(0, bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._queue = []
        key = (options or {}).get("video")
        if key is None:
            key = self._next_video()
        video = self.video(key)
        if key != self._key:
            self._key, self._features = video.key, self._data.features(key)
        if key not in self._rewards:
            self._rewards[key] = self.objective.prepare(video)
        n = len(self._features)
        if not self.pad and self.action_space.shape != (n,):
            self.action_space = spaces.MultiBinary(n, seed=self.action_space.np_random)
        self._selected, self._running = np.zeros(n, bool), True
        return self._observe(), {"video": self._key, "n_rows": n}

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gym.error.ResetNeeded("An episode has one step; call reset() before step().")
        bits, n = np.asarray(action), len(self._features)
        if bits.shape != self.action_space.shape:
            raise TrimmerError(f"The action for {self._key} has shape {bits.shape}; give {self.action_space.shape}.")
        selected = bits[:n] == 1
        if not (selected | (bits[:n] == 0)).all():
            raise TrimmerError(f"The action for {self._key} is not all 0 and 1; sample bits from probabilities.")
        terms = self._rewards[self._key](selected)
        reward = terms.pop("reward")
        self._selected, self._running = selected, False
        rate = np.count_nonzero(selected) / n
        info = {"video": self._key, "n_rows": n, **terms, "selection_rate": rate}
        return self._observe(), reward, True, False, info

    def video(self, key: str) -> Video:
        """One of the videos that this env serves, with its times and all its streams."""
        require(key in self._served, f"This env has no video {key!r}; see env.unwrapped.videos.")
        return self._data.video(key)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if not self._key:
            raise gym.error.ResetNeeded("There is no video to draw; call reset() first.")
        video, kept = self.video(self._key), self._selected
        if self.budget is not None:
            kept, _ = Budget(video, self.budget).cut_off(kept)
        if self.render_mode == "ansi":
            title = f"{self._key} (synthetic)" if self._data.synthetic else self._key
            return render.as_text(title, kept)
        changes = self.objective.paper.entropy_terms(video).changes
        return render.as_image(changes, kept)

    def _next_video(self) -> str:
        if not self._queue:
            self._queue = self.videos[::-1]
            if self.order == "shuffle":
                self.np_random.shuffle(self._queue)
        return self._queue.pop()

    def _observe(self) -> Observation:
        n = len(self._features)
        if not self.pad:
            return {"features": self._features.copy(), "mask": np.ones(n, np.int8)}
        features = np.zeros((self.max_frames, self._features.shape[1]), np.float32)
        features[:n] = self._features
        return {"features": features, "mask": (np.arange(self.max_frames) < n).astype(np.int8)}
