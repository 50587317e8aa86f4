"""`Axon` and `dict<vector, vector>`: key-value memories in one vector."""

from typing import Any

import numpy as np

from sutra.prelude import algebra
from sutra.prelude.builtin import Topic, copying
from sutra.prelude.collections import with_key
from sutra.prelude.memory import twin_keys
from sutra.types import VECTOR, VECTOR_DICT, Type
from sutra.values import Slate
from sutra.world import World
from sutra_runtime.algebra.roles import mask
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

    A text is known by its spelling, since the model may give two texts one vector. A number or a
    string is read back by that alone, but two vectors under one mask could not be parted.
    """
    key, value = (on_host(x) if type(x) in ARRAYS else x for x in (key, value))
    role = world.embed([key]) if isinstance(key, str) else key
    place = np.packbits(mask(role) < 0).tobytes()
    name, owners = key if isinstance(key, str) else place, slate.owners
    if not isinstance(value, int | float):
        earlier = owners.get(place, name)
        if isinstance(earlier, bytes) or isinstance(name, bytes):
            name = earlier
        elif earlier != name and np.ndarray in (type(value), type(slate.written[earlier])):
            raise twin_keys(world, earlier, name)
        owners = with_key(owners, place, name)
    old = slate.written.get(name, 0)
    vector = slate.vector - _bound(world, role, old) + _bound(world, role, value)
    return Slate(vector, with_key(slate.written, name, value), owners)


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
