"""The tables that PPO learns at: one seat among opponents, or every seat."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from cardenvs.agents.agent import Agent
from cardenvs.core.arrays import gather
from cardenvs.core.streams import key_for
from cardenvs.core.types import Bits, Flags, Floats, Ints, Key, States
from cardenvs.engine.kernel_types import Step
from cardenvs.engine.shaping import Potential, discounted, make_hooks
from cardenvs.envs.batch import Batch
from cardenvs.tables.opponents import Opponents, blended
from cardenvs.tables.single_seat import Restart, SingleSeatTables
from cardenvs.training.learner import SELF, Experiment
from cardenvs.training.network.own_policy import policy_input, policy_spaces
from cardenvs.training.tuning import Tuning


class TableStep(NamedTuple):
    """Each field has a row for each table."""

    observations: Bits
    masks: Bits
    histories: Bits | None
    movers: Ints
    """Who is to move, by its column of `rewards`."""
    rewards: Floats
    """(tables, seats that learn)."""
    deal_ended: Flags
    match_ended: Flags

    @property
    def policy_input(self) -> Any:
        return policy_input(self.observations, self.histories)


class _EverySeat:
    def __init__(self, tables: int, **options: Any) -> None:
        self._batch = Batch(num_envs=tables, **options)

    def reset(self, seed: Key) -> TableStep:
        return self._table_step(self._batch.reset(seed))

    def step(self, actions: Ints) -> TableStep:
        return self._table_step(self._batch.step(actions))

    def credit(self, hook: Potential, rows: Ints) -> Floats:
        return hook.credit(gather(self._batch.states, rows))

    def close(self) -> None:
        pass

    def _table_step(self, step: Step) -> TableStep:
        seen = step.observation, step.action_mask, getattr(step, "history", None)
        paid = step.rewards.astype(np.float64)
        return TableStep(*seen, step.player, paid, step.deal_done, step.done)


class _AmongOpponents:
    def __init__(self, tables: int, **options: Any) -> None:
        self.tables = SingleSeatTables(num_envs=tables, on_illegal="raise", **options)
        self._movers = np.zeros(tables, np.int64)

    def reset(self, seed: Key) -> TableStep:
        self.tables.reset(seed)
        none_ended, seen = np.zeros(len(self._movers), np.bool_), self.tables.seen
        return TableStep(
            *seen, self._movers, np.zeros((len(none_ended), 1)), none_ended, none_ended
        )

    def step(self, actions: Ints) -> TableStep:
        turn, over = self.tables.step(actions, Restart.SAME_STEP), np.zeros(len(actions), np.bool_)
        over[turn.endings.rows if turn.endings else []] = True
        seen, paid = self.tables.seen, turn.rewards[:, None]
        return TableStep(*seen, self._movers, paid, turn.deals_ended > 0, over)

    def credit(self, hook: Potential, rows: Ints) -> Floats:
        states: States = gather(self.tables.matches.states, rows)
        return np.take_along_axis(hook.credit(states), self.tables.seats[rows, None], axis=1)

    def close(self) -> None:
        self.tables.close()


class TrainingEnv(VecEnv):
    """This environment scales the rewards, and ends a return with each deal that pays one.

    Later deals would add only noise to it. The match goes on, so every score is met in training.
    `step` gives the mover's reward, and `latest` has those of all the seats that learn.
    """

    render_mode = None
    latest: TableStep

    def __init__(self, experiment: Experiment, tuning: Tuning) -> None:
        self.game = game = experiment.game
        hooks = [*discounted(make_hooks(experiment.shaping, game), tuning.gamma)]
        self._potentials = [hook for hook in hooks if isinstance(hook, Potential)]
        self._table_options: dict[str, Any] = {
            "game": game,
            "reward": experiment.reward,
            "shaping": hooks,
            "history": experiment.history,
            "starts": experiment.starts,
            "seed": key_for(experiment.seed, "opponents"),
        }
        self._by_deal = experiment.reward != "win"
        self.reward_scale = tuning.reward_scale if self._by_deal else 1
        self.num_envs = tuning.num_envs
        self._opponents, self._self_play = experiment.opponents[0], experiment.self_play
        self._snapshots: Sequence[Agent] = ()
        self.seating, self._opponents_changed = self._seat(self._opponents), False
        super().__init__(tuning.num_envs, *policy_spaces(game, experiment.history))

    def set_opponents(self, opponents: Opponents) -> None:
        """Change the opponents from the next rollout on. Matches under way keep theirs."""
        self._opponents, self._opponents_changed = opponents, True

    def set_snapshots(self, snapshots: Sequence[Agent]) -> None:
        """Change the snapshots that `self_play` seats, from the next rollout on."""
        self._snapshots, self._opponents_changed = snapshots, True

    def apply_opponents(self) -> None:
        if not self._opponents_changed:
            return
        opponents, seating, self._opponents_changed = self._opponents, self.seating, False
        if self._snapshots and opponents != SELF:
            opponents = blended(opponents, self._snapshots, self._self_play)
        if isinstance(seating, _AmongOpponents) and opponents != SELF:
            seating.tables.set_opponents(opponents)
        elif isinstance(seating, _AmongOpponents) or opponents != SELF:
            self.seating = self._seat(opponents)
            seating.close()
            self.reset()

    def reset(self) -> Any:
        seed = self._seeds[0] or 0
        self.latest = self.seating.reset(seed)
        self.seed(key_for(seed, "next"))
        return self.latest.policy_input

    def step_async(self, actions: Ints) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Any, Any, Any]:
        movers, step = self.latest.movers, self.seating.step(self._actions)
        dones, rewards = step.deal_ended if self._by_deal else step.match_ended, step.rewards
        # A potential must count as 0 where a return ends, or it would change the best policy.
        for hook in self._potentials:
            if len(rows := np.flatnonzero(dones & ~step.match_ended)):
                rewards[rows] -= self.seating.credit(hook, rows)
        rewards /= self.reward_scale
        self.latest, own = step, rewards[np.arange(self.num_envs), movers].astype(np.float32)
        return step.policy_input, own, dones, [{}] * self.num_envs

    def action_masks(self) -> Flags:
        return self.latest.masks.view(np.bool_)

    def close(self) -> None:
        self.seating.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        result = getattr(self, method_name)(*args, **kwargs)
        by_table = isinstance(result, np.ndarray)
        return [result[row] if by_table else result for row in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _seat(self, opponents: Opponents) -> _EverySeat | _AmongOpponents:
        if opponents == SELF:
            return _EverySeat(self.num_envs, **self._table_options)
        return _AmongOpponents(self.num_envs, opponents=opponents, **self._table_options)
