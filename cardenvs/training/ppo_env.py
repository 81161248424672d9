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
from cardenvs.envs.spaces import Actions, bits_space
from cardenvs.tables.opponents import Opponents, blended
from cardenvs.tables.single_seat import Restart, SingleSeatTables
from cardenvs.training.learner import SELF, Experiment
from cardenvs.training.tunings import Tuning


class Stepped(NamedTuple):
    """At each table."""

    observations: Bits
    masks: Bits
    movers: Ints
    """Who is to move, by its column of `rewards`."""
    rewards: Floats
    """(tables, seats that learn)."""
    deal_ended: Flags
    match_ended: Flags


class _EverySeat:
    def __init__(self, tables: int, **options: Any) -> None:
        self._batch = Batch(num_envs=tables, **options)

    def reset(self, seed: Key) -> Stepped:
        return self._stepped(self._batch.reset(seed))

    def step(self, actions: Ints) -> Stepped:
        return self._stepped(self._batch.step(actions))

    def credit(self, hook: Potential, rows: Ints) -> Floats:
        return hook.credit(gather(self._batch.states, rows))

    def close(self) -> None:
        pass

    def _stepped(self, step: Step) -> Stepped:
        paid = step.rewards.astype(np.float64)
        return Stepped(
            step.observation, step.action_mask, step.player, paid, step.deal_done, step.done
        )


class _AmongOpponents:
    def __init__(self, tables: int, **options: Any) -> None:
        self.tables = SingleSeatTables(num_envs=tables, on_illegal="raise", **options)
        self._movers = np.zeros(tables, np.int64)

    def reset(self, seed: Key) -> Stepped:
        self.tables.reset(seed)
        nowhere, seen = np.zeros(len(self._movers), np.bool_), self.tables.seen
        return Stepped(*seen[:2], self._movers, np.zeros((len(nowhere), 1)), nowhere, nowhere)

    def step(self, actions: Ints) -> Stepped:
        turn, over = self.tables.step(actions, Restart.SAME_STEP), np.zeros(len(actions), np.bool_)
        over[turn.endings.rows if turn.endings else []] = True
        seen, paid = self.tables.seen, turn.rewards[:, None]
        return Stepped(*seen[:2], self._movers, paid, turn.deals_ended > 0, over)

    def credit(self, hook: Potential, rows: Ints) -> Floats:
        states: States = gather(self.tables.matches.states, rows)
        return np.take_along_axis(hook.credit(states), self.tables.seats[rows, None], axis=1)

    def close(self) -> None:
        self.tables.close()


class TrainingEnv(VecEnv):
    """Scales the rewards and, where they are paid by the deal, ends a return with each deal.

    Later deals would add only noise to it. The match goes on, so every score is met in training.
    `step` gives the mover's reward, and `latest` has those of all the seats that learn.
    """

    render_mode = None
    latest: Stepped

    def __init__(self, experiment: Experiment, tuning: Tuning) -> None:
        self.game = game = experiment.game
        hooks = [*discounted(make_hooks(experiment.shaping, game), tuning.gamma)]
        self._potentials = [hook for hook in hooks if isinstance(hook, Potential)]
        self._table_options: dict[str, Any] = {
            "game": game,
            "reward": experiment.reward,
            "shaping": hooks,
        }
        self._table_options |= {
            "starts": experiment.starts,
            "seed": key_for(experiment.seed, "opponents"),
        }
        self._by_deal = experiment.reward != "win"
        self.reward_scale = tuning.reward_scale if self._by_deal else 1
        self.num_envs = tuning.num_envs
        self._opponents, self._share = experiment.opponents[0], experiment.self_play
        self._snapshots: Sequence[Agent] = ()
        self.seating, self._has_newcomers = self._seat(self._opponents), False
        # That of our environments by default, so that a saved .zip loads onto them.
        observations = bits_space(game.observation_layout.size, np.float32)
        super().__init__(tuning.num_envs, observations, Actions(len(game.action_names)))

    def set_opponents(self, opponents: Opponents) -> None:
        """From the next rollout on. Matches that are under way among opponents keep theirs."""
        self._opponents, self._has_newcomers = opponents, True

    def set_snapshots(self, snapshots: Sequence[Agent]) -> None:
        """Likewise, for the share of the seats that `self_play` gives them."""
        self._snapshots, self._has_newcomers = snapshots, True

    def seat_newcomers(self) -> None:
        if not self._has_newcomers:
            return
        opponents, seating, self._has_newcomers = self._opponents, self.seating, False
        if self._snapshots and opponents != SELF:
            opponents = blended(opponents, self._snapshots, self._share)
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
        return self.latest.observations

    def step_async(self, actions: Ints) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Any, Any, Any]:
        movers, stepped = self.latest.movers, self.seating.step(self._actions)
        dones, rewards = (
            stepped.deal_ended if self._by_deal else stepped.match_ended,
            stepped.rewards,
        )
        # A potential must count as 0 where a return ends, or it would change the best policy.
        for hook in self._potentials:
            if len(rows := np.flatnonzero(dones & ~stepped.match_ended)):
                rewards[rows] -= self.seating.credit(hook, rows)
        rewards /= self.reward_scale
        self.latest, own = stepped, rewards[np.arange(self.num_envs), movers].astype(np.float32)
        return stepped.observations, own, dones, [{}] * self.num_envs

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
