"""Each game's own copy of the generic compiled modules."""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any

from cardenvs.core.jit import instantiate
from cardenvs.core.layout import Section, flags
from cardenvs.engine import flow, kernels
from cardenvs.games.protocol import Game


def kernels_for(game: Game, template: ModuleType = kernels, *needs: ModuleType) -> Any:
    """`needs` are other templates, which this one calls by their short names."""
    return _load(type(game), template, needs)


@functools.cache
def _load(kind: type[Game], template: ModuleType, needs: tuple[ModuleType, ...]) -> Any:
    mask = Section(flags("actions", len(kind.action_names), "the legal actions")).values
    bindings = {"game": kind.code, "solver": kind.solver, "Mask": mask}
    for need in () if template is flow else (flow, *needs):
        bindings[need.__name__.rpartition(".")[2]] = _load(kind, need, ())
    return instantiate(template, kind.name, **bindings)
