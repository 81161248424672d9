"""One learner's seat among opponents, as a native Stable-Baselines3 `VecEnv`."""

import inspect
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from cardenvs.core.errors import OptionError, require_extra
from cardenvs.envs.seat_adapter import Array, Info, SeatAdapter
from cardenvs.games.protocol import Game
from cardenvs.tables.single_seat import Restart, SingleSeatTables

require_extra("train", "cardenvs.envs.sb3")

from stable_baselines3.common.monitor import Monitor  # noqa: E402
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices  # noqa: E402

TABLES_RENDERED = 4
_BY_TABLE = ("action_masks", "state", "hidden_cards")


class SeatVecEnv(SeatAdapter, VecEnv):
    """A `VecEnv` whose tables share one object, so attributes and methods apply to them all."""

    def __init__(self, game: str | Game, num_envs: int = 1, **options: Any) -> None:
        self.num_envs = num_envs
        super().__init__(num_envs, *self._set_up_tables(game, num_envs, **options))
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 2}  # type: ignore[dict-item]
        if self.render_mode not in (None, "rgb_array"):
            raise OptionError('A VecEnv renders only with render_mode="rgb_array"')
        self.unshaped_rewards: Array = np.zeros(num_envs)
        """The last step's rewards without shaping."""
        self._returns, self._first_steps = np.zeros(num_envs), np.zeros(num_envs, np.int64)
        self._steps, self._start_time = 0, time.time()

    def reset(self) -> Any:
        # SB3 offers seed + i to table i. Only the first is used, or runs 0 and 1 would share deals.
        self.tables.reset(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._first_steps[:] = 0, self._steps
        return self._observation(self.tables.seen)

    def set_options(self, options: list[Info] | Info | None = None) -> None:
        if isinstance(options, list) and any(each != options[0] for each in options):
            raise OptionError("All tables take the same reset options")
        super().set_options(options)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step(self, actions: Array) -> Any:
        with self.tables.matches.lock:
            return super().step(actions)

    def step_wait(self) -> tuple[Any, Array, Array, list[Info]]:
        turn = self.tables.step(self._actions, Restart.SAME_STEP)
        self.unshaped_rewards = turn.unshaped_rewards
        self._returns += turn.rewards
        self._steps += 1
        dones = np.zeros(self.num_envs, np.bool_)
        infos: list[Info] = [{} for _ in range(self.num_envs)]
        if ended := turn.endings:
            rows, seconds = ended.rows, round(time.time() - self._start_time, 6)
            for row, observation, seat, scores, paid, length in zip(
                rows.tolist(),
                self._observation_of_each(ended.seen),
                ended.seats.tolist(),
                ended.scores,
                self._returns[rows].tolist(),
                (self._steps - self._first_steps[rows]).tolist(),
                strict=True,
            ):
                infos[row] = {
                    "terminal_observation": observation,
                    "TimeLimit.truncated": False,
                    "episode": {"r": paid, "l": length, "t": seconds},  # As Monitor gives it.
                    "seat": seat,
                    "scores": scores,
                }
            dones[rows], self._returns[rows], self._first_steps[rows] = True, 0, self._steps
        return self._observation(self.tables.seen), turn.rewards.astype(np.float32), dones, infos

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name == "illegal_actions":
            return list(self.tables.illegal_actions[list(self._get_indices(indices))].tolist())
        return [getattr(self, attr_name)] * self._count(indices)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_all(attr_name, indices)
        if attr_name in inspect.signature(SingleSeatTables).parameters:
            raise OptionError(f"{attr_name} cannot be set; for opponents, call set_opponents")
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name in _BY_TABLE:
            rows = getattr(self, method_name)()
            return list(rows if indices is None else rows[list(self._get_indices(indices))])
        self._require_all(method_name, indices)
        return [getattr(self, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Report a `Monitor` wrapper, since the infos already hold its episode statistics."""
        return [wrapper_class is Monitor] * self._count(indices)

    def get_images(self) -> Sequence[Array]:
        """Render the first few tables, which SB3 tiles into one picture."""
        rows = range(min(self.num_envs, TABLES_RENDERED))
        return [self._render_table(row, "rgb_array") for row in rows]

    def _count(self, indices: VecEnvIndices) -> int:
        return len(list(self._get_indices(indices)))

    def _require_all(self, name: str, indices: VecEnvIndices) -> None:
        if self._count(indices) != self.num_envs:
            raise OptionError(f"{name} applies to all the tables at once, so leave out indices")


def make_vec_env(game: str | Game, num_envs: int = 1, **options: Any) -> SeatVecEnv:
    """Create a native Stable-Baselines3 `VecEnv`, with one learner's seat at each table.

    Observations are (tables, observation size), and `action_masks()` gives (tables, actions).

    Args:
        game: A game, or its name.
        num_envs: How many tables.
        **options: `opponents`, `seat`, `seed`, `on_illegal`, `dtype` and `mask_in_observation`;
            `reward`, `shaping`, `starts` and `history`; and the game's options.

    Raises:
        MissingExtraError: Without the train extra.
    """
    return SeatVecEnv(game, num_envs, **options)
