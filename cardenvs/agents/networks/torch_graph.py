"""A torch network stored as a list of core operators, so that loading it runs no user code.

A graph is JSON: `steps`, each an operator with its arguments, and the `outputs`. An argument is a
plain value, a list, or one of {"step": number}, {"weight": name, "dtype": name}, {"input": true}
and {"torch": name}. A weight that is not learnt also has "fixed": true.
"""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from cardenvs.core.types import Singles

_ARITHMETIC = {
    name: getattr(operator, name) for name in ("getitem", "add", "sub", "mul", "floordiv")
}
_CONSTANTS = (torch.dtype, torch.layout, torch.memory_format)
_HARMLESS = {torch.Tag.core, torch.Tag.pointwise}  # They only compute, and their forms are stable.


class TorchGraph(nn.Module):
    """A module that runs a stored graph. A disallowed operator raises `ValueError`."""

    def __init__(self, graph: Mapping[str, Any], weights: Mapping[str, Singles]) -> None:
        super().__init__()
        self._steps = [(_operator(name), listed, named) for name, listed, named in graph["steps"]]
        self._outputs = graph["outputs"]
        self._places = {name: place for place, name in enumerate(weights)}
        self.weights = nn.ParameterList(torch.tensor(weight) for weight in weights.values())

    def forward(self, observations: Tensor) -> tuple[Tensor, ...]:
        results: list[Any] = []

        def value(argument: Any) -> Any:
            match argument:
                case list():
                    return [*map(value, argument)]
                case {"step": number}:
                    return results[number]
                case {"input": _}:
                    return observations.float()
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
    if name not in _ARITHMETIC and not _HARMLESS & set(getattr(found, "tags", ())):
        raise ValueError(f"it uses {name}, which is not among torch's core operators")
    function: Callable[..., Any] = _ARITHMETIC.get(name, found)
    return function


def _constant(name: str) -> Any:
    if not isinstance(found := vars(torch).get(name), _CONSTANTS):
        raise ValueError(f"torch has no constant {name}")
    return found


def traced(module: nn.Module, example: Tensor) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Trace a module that takes one batch. Return its graph and its constant tensors."""
    rows = {0: torch.export.Dim.DYNAMIC}
    program = torch.export.export(module, (example,), dynamic_shapes=(rows,)).run_decompositions()
    weights = {spec.arg.name: spec.target for spec in program.graph_signature.input_specs}
    learnt = program.graph_signature.inputs_to_parameters
    steps: list[Any] = []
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
            sources[node] = weight if weights[node.name] else {"input": True}
        elif node in needed:
            name = node.target.__name__ if node.target in _ARITHMETIC.values() else str(node.target)
            sources[node] = {"step": len(steps)}
            steps.append(
                [name, written(node.args), {k: written(v) for k, v in node.kwargs.items()}]
            )
    constants = {name: x for name, x in program.constants.items() if isinstance(x, Tensor)}
    return {"steps": steps, "outputs": written(last.args[0])}, constants
