"""PyTorch as a worker. The source names a raced workload of the gradients section."""

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace

import torch
from torch import Tensor
from torch.nn import functional

from .gradient_workloads import RACED, RATE, Raced, is_weight
from .harness import serve
from .store import Tensors

FUNCTIONS = SimpleNamespace(
    tanh=torch.tanh,
    relu=torch.relu,
    conv=partial(functional.conv2d, padding=1),
    max_pool=partial(functional.max_pool2d, kernel_size=2),
    log_softmax=partial(torch.log_softmax, dim=-1),
    solve=torch.linalg.solve,
)


def prepare(workload: Raced, inputs: dict[str, Tensor]) -> Callable[[], Sequence[Tensor]]:
    weights = [x.requires_grad_() for name, x in inputs.items() if is_weight(name)]
    forward = partial(workload.function, FUNCTIONS, *inputs.values())

    def call() -> Sequence[Tensor]:
        loss = forward()
        found = torch.autograd.grad(loss, weights)
        if workload.descends:
            found = tuple(
                w.detach().sub(g, alpha=RATE) for w, g in zip(weights, found, strict=True)
            )
        return loss.detach(), *found

    return call if weights else forward


def open_workload(source: str, threads: int, inputs: Tensors) -> Callable[[], Sequence[Tensor]]:
    torch.set_num_threads(threads)
    tensors = {name: torch.from_numpy(x) for name, x in inputs.items()}
    # Its convolutions are faster in this layout.
    for name, x in tensors.items():
        if x.dim() == len("NCHW"):
            tensors[name] = x.to(memory_format=torch.channels_last)
    return prepare(RACED[source], tensors)


if __name__ == "__main__":
    serve(open_workload)
