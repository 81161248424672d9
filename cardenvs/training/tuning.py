"""The parameters of each training method, and each game's defaults for a new run."""

import dataclasses
from dataclasses import dataclass, replace
from typing import NamedTuple

from cardenvs.core.checks import real_number, true_or_false, whole_number
from cardenvs.games.protocol import Game
from cardenvs.tables.opponents import Opponents

_MAX_SIZE = 1 << 20
_SHARES = ("gamma", "gae_lambda", "ent_decay", "whims", "trace")
_MINIMUMS = {"batch_size": 2, "n_steps": 2, "reward_scale": 1e-6, "replays": 1e-3}


class _Validated:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            name, value = field.name, getattr(self, field.name)
            if field.type is bool:
                true_or_false(name, value)
            elif field.type is int:
                whole_number(name, value, int(_MINIMUMS.get(name, 1)), _MAX_SIZE)
            elif name in _SHARES:
                real_number(name, value, 0, 1)
            else:
                real_number(name, value, _MINIMUMS.get(name, 0))


@dataclass(frozen=True)
class Tuning(_Validated):
    """The network and MaskablePPO's parameters, under sb3-contrib's names where it has them."""

    width: int = 64
    """The size of each layer of the network."""
    depth: int = 2
    """Its number of residual blocks."""
    live_ranks: bool = False
    """Whether it sees each card by its rank among those still held, as is usual in 3-6-9."""
    num_envs: int = 512
    """The tables that play at once."""
    n_steps: int = 52
    """The steps at each table in a rollout."""
    batch_size: int = 2048
    """The choices in one update. Forced moves are left out."""
    n_epochs: int = 1
    """The passes over each rollout."""
    learning_rate: float = 0.012
    """The learning rate at the start. It falls in a straight line to 0."""
    gamma: float = 1.0
    """The discount, once a turn of the seat."""
    gae_lambda: float = 0.55
    """The λ of generalised advantage estimation."""
    clip_range: float = 0.2
    """How far an update may move an action's probability, as a share of it."""
    ent_coef: float = 0.07
    """The entropy bonus at the start."""
    ent_decay: float = 0.9
    """The share of `ent_coef` that is gone by the end."""
    vf_coef: float = 2.0
    """The weight of the value's loss."""
    max_grad_norm: float = 0.5
    """The norm that each gradient is clipped to, or 0 for no clipping."""
    reward_scale: float = 1.0
    """The divisor of `score` and `margin` rewards, so that values are near 1."""
    muon: bool = True
    """Whether the inner matrices learn by Muon. Otherwise all learn by Adam."""
    weight_decay: float = 0.03
    """How fast the weights shrink, times the learning rate."""
    priors: bool = True
    """Whether Muon learns first what holds for neighbouring ranks and for all seats."""


@dataclass(frozen=True)
class LookaheadTuning(_Validated):
    """The network and the parameters of `--method lookahead`. A step is a choice of any seat."""

    width: int = 64
    """The size of each layer of the network."""
    depth: int = 3
    """Its number of residual blocks."""
    live_ranks: bool = False
    """Whether it sees each card by its rank among those still held, as is usual in 3-6-9."""
    batch_size: int = 1024
    """The examples in one update."""
    batches: int = 4
    """How many batches are played with one network. Each is then learnt from once."""
    learning_rate: float = 0.012
    """The learning rate at the start. It falls in a straight line to 0."""
    weight_decay: float = 0.03
    """How fast the weights shrink, times the learning rate."""
    ent_coef: float = 0.06
    """The entropy bonus at the start. It falls in a straight line to `last_ent_coef`."""
    last_ent_coef: float = 0.01
    """The entropy bonus at the end."""
    vf_coef: float = 0.5
    """The weight of the value's loss."""
    max_grad_norm: float = 0.0
    """The norm that each gradient is clipped to, or 0 for no clipping."""
    breadth: float = 10.0
    """An action is tried this many times as often as it would be played."""
    whims: float = 0.03
    """The share of moves made at random: the ε of ε-greedy exploration."""
    trace: float = 0.4
    """The λ of the λ-returns that the value learns."""
    priors: bool = True
    """Whether Muon learns first what holds for neighbouring ranks and for all seats."""


@dataclass(frozen=True)
class CloningTuning(_Validated):
    """The network and the parameters of `--method clone`. A step is one example learnt from."""

    width: int = 64
    """The size of each layer of the network."""
    depth: int = 3
    """Its number of residual blocks."""
    live_ranks: bool = False
    """Whether it sees each card by its rank among those still held, as is usual in 3-6-9."""
    batch_size: int = 1024
    """The examples in one update."""
    learning_rate: float = 0.008
    """The learning rate at the start. It falls in a straight line to 0."""
    weight_decay: float = 0.03
    """How fast the weights shrink, times the learning rate."""
    vf_coef: float = 0.5
    """The weight of the value's loss."""
    max_grad_norm: float = 0.0
    """The norm that each gradient is clipped to, or 0 for no clipping."""
    num_envs: int = 512
    """The tables that a teacher plays at."""
    replays: float = 2.0
    """How often each of a teacher's choices is learnt from, on average."""
    whims: float = 0.03
    """The share of moves at the teacher's tables that are made at random."""
    priors: bool = True
    """Whether Muon learns first what holds for neighbouring ranks and for all seats."""


type AnyTuning = Tuning | LookaheadTuning | CloningTuning


class Recipe(NamedTuple):
    """A recipe holds a game's defaults for a new run. One that goes on has those that it stored."""

    baselines: Opponents = "heuristic"
    """Who sits beside the snapshots under `self_play`, unless opponents are given."""
    judges: tuple[str, ...] = ("random", "heuristic")
    ppo: Tuning = Tuning()
    lookahead: LookaheadTuning = LookaheadTuning()
    clone: CloningTuning = CloningTuning()

    def tuning(self, method: str) -> AnyTuning:
        tuning: AnyTuning = getattr(self, method)
        return tuning


_369 = Recipe(
    {"random": 1, "heuristic": 1},
    ppo=Tuning(live_ranks=True, reward_scale=6),
    lookahead=LookaheadTuning(
        depth=2,
        live_ranks=True,
        ent_coef=0.03,
        last_ent_coef=0.005,
        vf_coef=2.0,
        breadth=5.0,
        trace=0.6,
    ),
    clone=CloningTuning(live_ranks=True),
)
_66 = Recipe(
    judges=("random:close=false", "heuristic"),
    # With less entropy it gives up closing before it can play a closed deal, and for good.
    ppo=Tuning(n_steps=48, gae_lambda=0.45, ent_coef=0.25, reward_scale=2),
    lookahead=LookaheadTuning(batch_size=2048, batches=2, ent_coef=0.1, breadth=8.0),
)


def recipe_for(game: Game) -> Recipe:
    if game.name == "369":  # The tables keep in step, so a rollout should be one whole deal.
        return _369._replace(ppo=replace(_369.ppo, n_steps=game.cards.bit_count()))
    return _66 if game.name == "66" else Recipe()
