"""The network and the parameters of each training method. `recipes` has each game's values."""

import dataclasses
from dataclasses import dataclass
from typing import TypeAlias

from cardenvs.core.checks import real_number, true_or_false, whole_number

_MAX_SIZE = 1 << 20
_SHARES = ("gamma", "gae_lambda", "ent_decay", "whims", "trace")
_LEAST = {"batch_size": 2, "n_steps": 2, "reward_scale": 1e-6, "replays": 1e-3}


class _Checked:
    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            name, value = field.name, getattr(self, field.name)
            if field.type is bool:
                true_or_false(name, value)
            elif field.type is int:
                whole_number(name, value, int(_LEAST.get(name, 1)), _MAX_SIZE)
            elif name in _SHARES:
                real_number(name, value, 0, 1)
            else:
                real_number(name, value, _LEAST.get(name, 0))


@dataclass(frozen=True)
class Tuning(_Checked):
    """The network and MaskablePPO's parameters, under sb3-contrib's names where it has them."""

    width: int = 64
    """The size of each layer of the network."""
    depth: int = 2
    """Its number of residual blocks."""
    live_ranks: bool = False
    """Whether it sees each card by its rank among those still held. In 3-6-9 it does."""
    num_envs: int = 512
    """The tables that play at once."""
    n_steps: int = 52
    """The steps at each table in a rollout."""
    batch_size: int = 2048
    """The choices in one update. Forced moves are left out."""
    n_epochs: int = 1
    """The passes over each rollout."""
    learning_rate: float = 0.012
    """At the start. It falls in a straight line to 0."""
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
    reward_scale: float = 1.0
    """Divides `score` and `margin` rewards, so that values are near 1."""
    muon: bool = True
    """Whether the inner matrices learn by Muon. Otherwise all learn by Adam."""
    weight_decay: float = 0.03
    """How fast the weights shrink, times the learning rate."""
    priors: bool = True
    """Whether Muon learns first what holds for neighbouring ranks and for all seats."""


@dataclass(frozen=True)
class LookaheadTuning(_Checked):
    """The network and the parameters of `--method lookahead`. A step is a choice of any seat."""

    width: int = 64
    """The size of each layer of the network."""
    depth: int = 3
    """Its number of residual blocks."""
    live_ranks: bool = False
    """Whether it sees each card by its rank among those still held. In 3-6-9 it does."""
    batch_size: int = 1024
    """The examples in one update."""
    batches: int = 4
    """Played with one network, and then each learnt from once."""
    learning_rate: float = 0.012
    """At the start. It falls in a straight line to 0."""
    weight_decay: float = 0.03
    """How fast the weights shrink, times the learning rate."""
    ent_coef: float = 0.06
    """The entropy bonus at the start. It falls in a straight line to `last_ent_coef`."""
    last_ent_coef: float = 0.01
    """The entropy bonus at the end."""
    vf_coef: float = 0.5
    """The weight of the value's loss."""
    breadth: float = 10.0
    """An action is tried this many times as often as it would be played."""
    whims: float = 0.03
    """The share of moves made at random: the ε of ε-greedy exploration."""
    trace: float = 0.4
    """The λ of the λ-returns that the value learns."""
    priors: bool = True
    """Whether Muon learns first what holds for neighbouring ranks and for all seats."""


@dataclass(frozen=True)
class CloningTuning(_Checked):
    """The network and the parameters of `--method clone`. A step is one example learnt from."""

    width: int = 64
    """The size of each layer of the network."""
    depth: int = 3
    """Its number of residual blocks."""
    live_ranks: bool = False
    """Whether it sees each card by its rank among those still held. In 3-6-9 it does."""
    batch_size: int = 1024
    """The examples in one update."""
    learning_rate: float = 0.008
    """At the start. It falls in a straight line to 0."""
    weight_decay: float = 0.03
    """How fast the weights shrink, times the learning rate."""
    vf_coef: float = 0.5
    """The weight of the value's loss."""
    num_envs: int = 512
    """The tables that a teacher plays at."""
    replays: float = 2.0
    """How often each of a teacher's choices is learnt from, on average."""
    whims: float = 0.03
    """The share of moves at the teacher's tables that are made at random."""
    priors: bool = True
    """Whether Muon learns first what holds for neighbouring ranks and for all seats."""


AnyTuning: TypeAlias = Tuning | LookaheadTuning | CloningTuning
