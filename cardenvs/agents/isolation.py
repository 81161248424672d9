"""Copies of a user's bot that share no memory with it, or with each other.

A deep copy would still share a function's closure, a class's attributes and their globals.
"""

import inspect
import io
import pickle
import sys
from typing import Any

import cloudpickle

from cardenvs.agents.agent import Agent
from cardenvs.agents.specs import AgentSpec, spec_name
from cardenvs.core.errors import OptionError

_TRACKING_ID = 4  # Its place among the arguments of cloudpickle's _make_skeleton_class.


class Frozen:
    """A spec, an agent or a function as it is now, with the code and globals of its own module."""

    def __init__(self, spec: AgentSpec) -> None:
        home = spec.__module__ if isinstance(spec, Agent) or inspect.isfunction(spec) else ""
        ours = home.partition(".")[0] == "cardenvs"
        known = home in cloudpickle.list_registry_pickle_by_value()
        module = None if ours or known else sys.modules.get(home)
        if module:
            cloudpickle.register_pickle_by_value(module)
        try:
            self._pickled: bytes = cloudpickle.dumps(spec)
        except (TypeError, pickle.PicklingError) as error:
            raise OptionError(
                f"Each seat gets a copy of its agent, and {spec_name(spec)} cannot be copied "
                f"({error}): give it as file.py:Name instead"
            ) from None
        finally:
            if module:
                cloudpickle.unregister_pickle_by_value(module)

    def thaw(self) -> AgentSpec:
        spec: AgentSpec = _NewClasses(io.BytesIO(self._pickled)).load()
        return spec


class _NewClasses(pickle.Unpickler):
    """cloudpickle would look a class up by its tracking id, and hand back the original."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name != "_make_skeleton_class":
            return found
        return lambda *given: found(*given[:_TRACKING_ID], None, *given[_TRACKING_ID + 1 :])
