"""Each game's own copy of the generic compiled modules."""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any

from cardenvs.core.jit import instantiate
from cardenvs.core.layout import Section, flags
from cardenvs.engine import flow, kernels
from cardenvs.games.protocol import Game


def kernels_for(game: Game, template: ModuleType = kernels) -> Any:
    return _load(type(game), template)


@functools.cache
def _load(kind: type[Game], template: ModuleType) -> Any:
    mask = Section(flags("actions", len(kind.action_names), "the legal actions")).values
    own_flow = instantiate(flow, kind.name, game=kind.code)
    return instantiate(template, kind.name, game=kind.code, flow=own_flow, Mask=mask)
