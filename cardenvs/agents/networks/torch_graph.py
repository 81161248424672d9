"""A torch network stored as a list of core operators, so that loading it runs no user code.

A graph is JSON: `steps`, each an operator with its arguments, and the `outputs`. An argument is a
plain value, a list, or one of {"step": number}, {"weight": name, "dtype": name}, {"input": true},
{"history": true} and {"torch": name}. A weight that is not learnt also has "fixed": true. A graph
that takes histories beside the observations says so with "history": true.
"""

import json
import operator
from collections.abc import Callable, Mapping
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn

from cardenvs.core.types import Singles

_ARITHMETIC = {
    name: getattr(operator, name) for name in ("getitem", "add", "sub", "mul", "floordiv")
}
_CONSTANTS = (torch.dtype, torch.layout, torch.memory_format)
_HARMLESS = {torch.Tag.core, torch.Tag.pointwise}  # They only compute, and their forms are stable.
_ALSO_HARMLESS = {"aten.linalg_vector_norm.default"}  # torch does not decompose it.
_INPUTS = "input", "history"


class TorchGraph(nn.Module):
    """A module that runs a stored graph. A disallowed operator raises `ValueError`."""

    def __init__(self, graph: Mapping[str, Any], weights: Mapping[str, Singles]) -> None:
        super().__init__()
        self._steps = [(_operator(name), listed, named) for name, listed, named in graph["steps"]]
        self._outputs = graph["outputs"]
        self._places = {name: place for place, name in enumerate(weights)}
        self.weights = nn.ParameterList(torch.tensor(weight) for weight in weights.values())
        self._columns = weights["columns"].astype(int).tolist() if "columns" in weights else None

    def forward(self, observations: Tensor, histories: Tensor | None = None) -> tuple[Tensor, ...]:
        if self._columns is not None:  # The graph is from before the observation grew.
            observations = observations[:, self._columns]
        results: list[Any] = []

        def value(argument: Any) -> Any:
            match argument:
                case list():
                    return [*map(value, argument)]
                case {"step": number}:
                    return results[number]
                case {"input": _}:
                    return observations.float()
                case {"history": _}:
                    if histories is None:
                        raise ValueError("This model also takes the histories")
                    return histories.float()
                case {"weight": name, "dtype": kind}:
                    weight = self.weights[self._places[name]].to(_constant(kind))
                    return weight.detach() if argument.get("fixed") else weight
                case {"torch": name}:
                    return observations.device if name == "device" else _constant(name)
            return argument

        for function, arguments, keywords in self._steps:
            results.append(
                function(*value(arguments), **{k: value(v) for k, v in keywords.items()})
            )
        return tuple(value(self._outputs))


def _operator(name: str) -> Callable[..., Any]:
    family, _, overload = name.removeprefix("aten.").partition(".")
    found: Any = getattr(getattr(torch.ops.aten, family, None), overload, None)
    if name not in {*_ARITHMETIC, *_ALSO_HARMLESS} and not _HARMLESS & set(
        getattr(found, "tags", ())
    ):
        raise ValueError(f"it uses {name}, which is not among torch's core operators")
    function: Callable[..., Any] = _ARITHMETIC.get(name, found)
    return function


def _constant(name: str) -> Any:
    if not isinstance(found := vars(torch).get(name), _CONSTANTS):
        raise ValueError(f"torch has no constant {name}")
    return found


def exported(module: nn.Module, *examples: Tensor) -> torch.export.ExportedProgram:
    """Export a module whose arguments all have the same, free number of rows."""
    builtin_len = len

    def symbolic_len(sized: Any) -> Any:
        """Python's `len` must return an int, which would fix the number of rows."""
        return sized.shape[0] if isinstance(sized, Tensor) and sized.ndim else builtin_len(sized)

    shapes = tuple({0: torch.export.Dim.DYNAMIC} for _ in examples)
    with mock.patch("builtins.len", symbolic_len):
        return torch.export.export(module, examples, dynamic_shapes=shapes)


def traced(module: nn.Module, *examples: Tensor) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Trace a module of observations and any histories. Return its graph and its constants."""
    program = exported(module, *examples).run_decompositions()
    weights = {spec.arg.name: spec.target for spec in program.graph_signature.input_specs}
    inputs = dict(zip(program.graph_signature.user_inputs, _INPUTS, strict=False))
    learnt = program.graph_signature.inputs_to_parameters
    steps: dict[str, int] = {}  # By their JSON, so that what the two heads share is done once.
    sources: dict[torch.fx.Node, Any] = {}

    def written(argument: Any) -> Any:
        if isinstance(argument, list | tuple):
            return [*map(written, argument)]
        if isinstance(argument, torch.device):
            return {"torch": "device"}
        if isinstance(argument, _CONSTANTS):
            return {"torch": str(argument).removeprefix("torch.")}
        return sources[argument] if isinstance(argument, torch.fx.Node) else argument

    *nodes, last = program.graph.nodes
    needed = {last}  # Tracing also leaves assertions, which no output needs.
    for node in reversed(nodes):
        if needed & node.users.keys():
            needed.add(node)
    for node in nodes:
        if node.op == "placeholder":
            weight = {
                "weight": weights[node.name],
                "dtype": written(node.meta["val"].dtype)["torch"],
            }
            if node.name not in learnt:
                weight["fixed"] = True
            sources[node] = weight if weights[node.name] else {inputs[node.name]: True}
        elif node in needed:
            name = node.target.__name__ if node.target in _ARITHMETIC.values() else str(node.target)
            step = [name, written(node.args), {k: written(v) for k, v in node.kwargs.items()}]
            sources[node] = {"step": steps.setdefault(json.dumps(step), len(steps))}
    constants = {name: x for name, x in program.constants.items() if isinstance(x, Tensor)}
    graph = {"steps": [*map(json.loads, steps)], "outputs": written(last.args[0])}
    return graph | {"history": len(examples) > 1}, constants
