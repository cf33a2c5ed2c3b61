"""XLA as a worker. The source names a formula; the cores it may use decide its thread count."""

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace

import jax

from .formulas import FORMULAS, Array
from .harness import serve
from .store import Tensors

FUNCTIONS = SimpleNamespace(sqrt=jax.numpy.sqrt, rsqrt=jax.lax.rsqrt, sigmoid=jax.nn.sigmoid)


def open_formula(source: str, _threads: int, inputs: Tensors) -> Callable[[], Sequence[Array]]:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    formula = partial(FORMULAS[source], FUNCTIONS)
    arguments = [jax.numpy.array(x) for x in inputs.values()]
    outputs: Sequence[Array] = formula(*arguments)
    # Donating each call's outputs to the next is JAX's way of binding buffers once.
    compiled = jax.jit(lambda _outputs, *xs: formula(*xs), donate_argnums=0, keep_unused=True)

    def call() -> Sequence[Array]:
        nonlocal outputs
        outputs = compiled(outputs, *arguments)
        outputs[0].block_until_ready()
        return outputs

    return call


if __name__ == "__main__":
    serve(open_formula)
