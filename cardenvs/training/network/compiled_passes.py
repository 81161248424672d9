"""The compiled passes as a function that torch can differentiate, shared among threads."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from cardenvs.agents.networks.suit_network import FIRST_LAYER
from cardenvs.agents.networks.suit_packing import Packing
from cardenvs.core.cards import SUIT_COUNT
from cardenvs.core.compiler.jit import direct
from cardenvs.core.compiler.matrices import aligned
from cardenvs.core.types import Singles
from cardenvs.engine.threads import run_parts
from cardenvs.training.network.backpropagation import (
    GROUP,
    BackwardBuffers,
    Inputs,
    Outputs,
    backward_rows,
    forward_rows,
)

_MIN_GROUPS_A_THREAD = 3  # Fewer are done sooner than a thread wakes.


class CompiledPasses:
    """An instance serves one network, and is called from one thread."""

    def __init__(self, packing: Packing, threads: int) -> None:
        self._packing, self._packed = packing, aligned(np.zeros(len(packing.sources)))
        self._flat = np.empty(0, np.float32)
        self._nets = [packing.network(self._packed) for _ in range(threads)]
        self._gradients = [aligned(self._packed) for _ in range(threads)]
        net = self._nets[0]
        own, shared, width = aligned(net.own), aligned(net.shared), len(net.pooled)
        self._backward_buffers = [
            BackwardBuffers(
                packing.network(gradient),
                own,
                shared,
                aligned(np.zeros((FIRST_LAYER + SUIT_COUNT, GROUP, width))),
                *aligned(np.zeros((2, GROUP, width))),
            )
            for gradient in self._gradients
        ]
        self._no_activations = np.empty((0, len(net.hidden), GROUP, width), np.float32)
        self._spare = self._no_activations

    def __call__(self, inputs: Inputs, parameters: list[Tensor]) -> tuple[Tensor, ...]:
        """Return the `Outputs`. The parameters must be in the packing's order."""
        if torch.is_grad_enabled():
            outputs: tuple[Tensor, ...] = _Passes.apply(self, inputs, *parameters)  # type: ignore[no-untyped-call]
            return outputs
        self.load(parameters)
        return tuple(map(torch.from_numpy, self.forward(inputs, self._no_activations)))

    def load(self, parameters: Any) -> None:
        weights = (each.detach().numpy() for each in parameters)
        flat = self._packing.flattened(dict(zip(self._packing.shapes, weights, strict=True)))
        if not np.array_equal(flat, self._flat):
            self._flat = flat
            flat.take(self._packing.sources, out=self._packed, mode="wrap")  # The quickest mode.

    def activation_buffer(self, rows: int) -> Singles:
        """Reuse the last buffer, since new memory costs more to touch than a pass does."""
        groups, spare, self._spare = -(-rows // GROUP), self._spare, self._no_activations
        enough = len(spare) >= groups
        return spare if enough else aligned(np.zeros((groups + 4, *spare.shape[1:]), np.float32))

    def forward(self, inputs: Inputs, activations: Singles) -> Outputs:
        ends, rows = self._ends(inputs), len(inputs.masks)
        out = Outputs(np.empty(inputs.masks.shape, np.float32), *np.empty((2, rows), np.float32))

        def work(part: int) -> None:
            direct[forward_rows](
                self._nets[part], inputs, ends[part], ends[part + 1], out, activations
            )

        run_parts(work, len(ends) - 1)
        return out

    def backward(
        self, inputs: Inputs, out: Outputs, upstream: Outputs, activations: Singles
    ) -> list[Singles]:
        ends, net, back = self._ends(inputs), self._nets[0], self._backward_buffers[0]
        back.own[:], back.shared[:] = net.own.swapaxes(1, 2), net.shared.swapaxes(1, 2)

        def work(part: int) -> None:
            self._gradients[part].fill(0)
            net, back = self._nets[part], self._backward_buffers[part]
            direct[backward_rows](
                net, inputs, ends[part], ends[part + 1], out, upstream, activations, back
            )

        run_parts(work, len(ends) - 1)
        self._spare = activations
        for gradient in self._gradients[1 : len(ends) - 1]:
            self._gradients[0] += gradient
        return self._packing.gradients(self._gradients[0])

    def _ends(self, inputs: Inputs) -> list[int]:
        """Return the boundaries between the threads' rows."""
        groups = -(-len(inputs.masks) // GROUP)
        parts = max(1, min(len(self._nets), groups // _MIN_GROUPS_A_THREAD))
        return [min(groups * part // parts * GROUP, len(inputs.masks)) for part in range(parts + 1)]


class _Passes(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, passes: CompiledPasses, inputs: Inputs, *parameters: Tensor) -> Any:
        passes.load(parameters)
        activations = passes.activation_buffer(len(inputs.masks))
        outputs = tuple(map(torch.from_numpy, passes.forward(inputs, activations)))
        ctx.save_for_backward(*outputs, *parameters)  # Then torch refuses any that has changed.
        ctx.once = [(passes, inputs, activations)]
        return outputs

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> Any:
        passes, inputs, activations = ctx.once.pop()
        out = Outputs(*(each.detach().numpy() for each in ctx.saved_tensors[: len(upstream)]))
        gradients = Outputs(*(each.contiguous().numpy() for each in upstream))
        return (
            None,
            None,
            *map(torch.from_numpy, passes.backward(inputs, out, gradients, activations)),
        )
