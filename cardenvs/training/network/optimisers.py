"""Muon, and keeping a module with its optimiser in a checkpoint."""

import itertools
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from cardenvs.agents.networks.architectures import Weights
from cardenvs.training.network.priors import priors_for
from cardenvs.training.network.suits import TorchSuits

_MOMENTUM = 0.9
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # Keller Jordan's quintic.
_ITERATIONS = 5
_ADAM_STEP_RMS = 0.2  # Matching it lets one learning rate serve both.
_HEADS = ("_out.", "action_net.", "value_net.")


class Muon(Adam):
    """The inner matrices learn by Muon, and the heads and the biases by Adam.

    torch's own Muon takes one matrix at a time in bfloat16, which most processors only emulate.
    """

    def __init__(self, module: nn.Module, learning_rate: float, weight_decay: float) -> None:
        super().__init__(module.parameters(), learning_rate, betas=(0.9, 0.99), fused=True)
        self._weight_decay = weight_decay
        self._matrices = [
            parameter
            for name, parameter in module.named_parameters()
            if parameter.ndim == 2 and not any(head in name for head in _HEADS)
        ]
        self._priors: list[tuple[Any, Tensor, bool]] = []

    @torch.no_grad()
    def use_priors(self, network: TorchSuits) -> None:
        """Precondition a new network's updates by the priors, and draw its weights from them."""
        for name, prior in priors_for(network.game, network.shape).items():
            matrix = network.get_parameter(f"layers.{name}.weight")
            prior, by_output = prior.to(matrix), name.endswith("_out")
            self._priors.append((matrix, prior, by_output))
            matrix.copy_(_apply_prior(matrix, prior, by_output))

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        starts = [matrix.clone() for matrix, _, _ in self._priors]
        for matrix, prior, by_output in self._priors:
            matrix.grad = _apply_prior(matrix.grad, prior, by_output)
        self._step_matrices()
        loss = super().step(closure)
        for start, (matrix, prior, by_output) in zip(starts, self._priors, strict=True):
            torch.add(start, _apply_prior(matrix - start, prior, by_output), out=matrix)
        return loss

    def _step_matrices(self) -> None:
        rate = self.param_groups[0]["lr"]
        for shape, matrices in _by_shape(each for each in self._matrices if each.grad is not None):
            steps = orthogonalised(torch.stack([*map(self._nesterov_gradient, matrices)]))
            for matrix, step in zip(matrices, steps, strict=True):
                matrix.mul_(1 - rate * self._weight_decay)
                matrix.sub_(step, alpha=rate * _ADAM_STEP_RMS * max(shape) ** 0.5)
                matrix.grad = None  # So that Adam passes it over.

    def _nesterov_gradient(self, matrix: Any) -> Tensor:
        state = self.state[matrix]
        if "momentum_buffer" not in state:
            state["momentum_buffer"] = torch.zeros_like(matrix)
        if "step" not in state:  # Adam looks for it in every state that it loads.
            state["step"] = torch.zeros((), device=matrix.device)
        momentum = state["momentum_buffer"].lerp_(matrix.grad, 1 - _MOMENTUM)
        return torch.lerp(matrix.grad, momentum, _MOMENTUM)


def _apply_prior(matrix: Tensor, prior: Tensor, by_output: bool) -> Tensor:
    return prior @ matrix if by_output else matrix @ prior


def orthogonalised(matrices: Tensor) -> Tensor:
    """Bring the singular values of each matrix in a stack near to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrices = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        factor = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=linear)
    return matrices


def _by_shape(matrices: Iterable[Tensor]) -> Iterable[tuple[torch.Size, list[Tensor]]]:
    groups = itertools.groupby(sorted(matrices, key=Tensor.size), Tensor.size)
    return ((shape, [*group]) for shape, group in groups)


def skip_capture_check(optimiser: Optimizer) -> None:
    """Keep `step` from starting any listed GPU, only to ask if a CUDA graph is being captured."""
    vars(optimiser)["_accelerator_graph_capture_health_check"] = lambda: None


def checkpoint(module: nn.Module, optimiser: Optimizer) -> Weights:
    """Return the module's state, with what the optimiser keeps for each parameter."""
    tensors = {f"{name}/value": value for name, value in module.state_dict().items()}
    for name, parameter in module.named_parameters():
        kept = optimiser.state.get(parameter, {}).items()
        tensors |= {f"{name}/{part}": torch.as_tensor(x) for part, x in kept if x is not None}
    return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def restore(module: nn.Module, optimiser: Optimizer, tensors: Weights) -> None:
    parts: dict[str, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        name, _, part = key.partition("/")
        parts.setdefault(name, {})[part] = torch.tensor(tensor)
    module.load_state_dict({name: parts[name].pop("value") for name in module.state_dict()})
    for name, parameter in module.named_parameters():
        optimiser.state[parameter] = {k: x.to(parameter.device) for k, x in parts[name].items()}
