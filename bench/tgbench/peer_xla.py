"""XLA as a worker. The source names a function; the cores it may use decide its thread count."""

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace

import jax

from .formulas import FORMULAS, Array
from .gradient_workloads import RACED, RATE, Raced, is_weight
from .harness import serve
from .store import Tensors


def conv(x: Array, w: Array, bias: Array) -> Array:
    return jax.lax.conv(x, w, (1, 1), "SAME") + bias[:, None, None]


def max_pool(x: Array) -> Array:
    window = (1, 1, 2, 2)
    return jax.lax.reduce_window(x, -jax.numpy.inf, jax.lax.max, window, window, "VALID")


FUNCTIONS = SimpleNamespace(
    sqrt=jax.numpy.sqrt,
    exp=jax.numpy.exp,
    log=jax.numpy.log,
    sin=jax.numpy.sin,
    cos=jax.numpy.cos,
    asin=jax.numpy.asin,
    erf=jax.lax.erf,
    rsqrt=jax.lax.rsqrt,
    sigmoid=jax.nn.sigmoid,
    tanh=jax.numpy.tanh,
    relu=jax.nn.relu,
    conv=conv,
    max_pool=max_pool,
    log_softmax=jax.nn.log_softmax,
    solve=jax.numpy.linalg.solve,
)


def raced(workload: Raced, *xs: Array) -> Sequence[Array]:
    """The loss with its gradients or the next weights; without weights, the function itself."""
    forward = partial(workload.function, FUNCTIONS)
    places = [i for i, name in enumerate(workload.shapes) if is_weight(name)]
    if not places:
        return tuple(forward(*xs))
    loss, found = jax.value_and_grad(lambda *ys: forward(*ys)[0], places)(*xs)
    if workload.descends:
        found = [xs[i] - RATE * g for i, g in zip(places, found, strict=True)]
    return loss, *found


def open_formula(source: str, _threads: int, inputs: Tensors) -> Callable[[], Sequence[Array]]:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    formula = (
        partial(raced, RACED[source]) if source in RACED else partial(FORMULAS[source], FUNCTIONS)
    )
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
