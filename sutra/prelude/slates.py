"""`Axon` and `dict<vector, vector>`: key-value memories in one vector."""

from typing import Any

from sutra.prelude import algebra
from sutra.prelude.builtin import Topic, copying
from sutra.types import VECTOR, VECTOR_DICT, Type
from sutra.values import Slate
from sutra.world import World
from sutra_runtime.arrays import Floats
from sutra_runtime.backend import ARRAYS, on_host
from sutra_runtime.faults import Fault, quote

builtin = Topic("Key-value memory")


def _bound(world: World, key: Floats, value: Any) -> Floats | int:
    """A number has no vector, so it adds nothing to the sum."""
    if isinstance(value, int | float):
        return 0
    return algebra.bind(world, key, world.embed([value]) if isinstance(value, str) else value)


@copying
def write(world: World, slate: Slate, key: Floats | str, value: Any) -> Slate:
    """Add a binding, and take out what was written under that very key before.

    A text is known by its spelling, since the model may give two texts one vector.
    """
    key, value = (on_host(x) if type(x) in ARRAYS else x for x in (key, value))
    name, role = (key, world.embed([key])) if isinstance(key, str) else (key.tobytes(), key)
    old = slate.written.get(name, 0)
    vector = slate.vector - _bound(world, role, old) + _bound(world, role, value)
    return Slate(vector, {**slate.written, name: value})


@builtin("[]", {"memory": VECTOR_DICT, "key": VECTOR}, VECTOR)
def read(world: World, memory: Slate, key: Floats) -> Floats:
    """Unbind the key from the sum of all the bindings. The result is noisy, so `snap` it."""
    return algebra.unbind(world, key, memory.vector)


def item(world: World, axon: Slate, name: str, wanted: Type) -> Any:
    """An axon's vector, with noise, or its number or string, exactly."""
    if wanted == VECTOR:
        return read(world, axon, world.embed([name]))
    value = axon.written.get(name)
    if type(value) is int and wanted.name == "number":
        return float(value)
    if type(value) is not {"int": int, "number": float, "string": str}[wanted.name]:
        raise Fault("unknown-key", f"this axon has no `{wanted}` under {quote(name)}")
    return value
