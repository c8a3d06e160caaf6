"""Keeps features out of Stable-Baselines3's buffers. Copying padded videos would be most of its time."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from trimmer_agents.sb3_policy import FramePolicy


class Tickets(gym.Wrapper):
    """In place of `features`, an observation holds a ticket: their place in `rows`, which has the last `kept` videos.

    The env may be padded or not. The mask and the action are padded.
    """

    def __init__(self, env: gym.Env, kept: int) -> None:
        super().__init__(env)
        self._length, self._kept = env.get_wrapper_attr("max_frames"), kept
        self.action_space = spaces.MultiBinary(self._length)
        self.observation_space = spaces.Dict(ticket=spaces.Box(0, kept, (1,)), mask=spaces.MultiBinary(self._length))
        self.rows: dict[int, np.ndarray] = {}
        self._ticket = -1

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        rows = observation["features"][: observation["mask"].sum()]
        if not self.rows or not np.array_equal(rows, self.rows[self._ticket]):
            self._ticket = (self._ticket + 1) % self._kept
            self.rows[self._ticket] = rows
        return self._observe(), info

    def step(self, action: np.ndarray) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        (length,) = self.env.action_space.shape or ()
        _, reward, terminated, truncated, info = self.env.step(action[:length])
        return self._observe(), reward, terminated, truncated, info

    def _observe(self) -> dict[str, np.ndarray]:
        mask = np.arange(self._length) < len(self.rows[self._ticket])
        return {"ticket": np.array([self._ticket], np.float32), "mask": mask.astype(np.int8)}


class TicketPolicy(FramePolicy):
    """For an env in `Tickets`, whose `rows` it is given."""

    def __init__(self, *args: Any, rows: dict[int, np.ndarray], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._rows = rows

    def _videos(self, obs: dict[str, Tensor]) -> list[Tensor]:
        tickets = obs["ticket"].flatten().long().tolist()
        on_device = {ticket: torch.as_tensor(self._rows[ticket], device=self.device) for ticket in set(tickets)}
        return [on_device[ticket] for ticket in tickets]
