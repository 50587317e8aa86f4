"""`Axon` and `dict<vector, vector>`: key-value memories in one vector."""

from typing import Any

import numpy as np

from sutra.core.types import AXON, VECTOR, VECTOR_DICT, Type
from sutra.dialect.values import BoundPairs
from sutra.ir.operations import Topic, costing, internal
from sutra.prelude import algebra, conversions
from sutra.prelude.maps import with_key
from sutra.prelude.memory import twin_keys
from sutra.values.environment import Environment
from sutra_runtime.algebra.roles import mask
from sutra_runtime.core.arrays import Floats
from sutra_runtime.core.backend import ARRAYS, on_host
from sutra_runtime.faults import Fault, quote

for _type in (AXON, VECTOR_DICT):
    conversions.IMPLICIT[_type, VECTOR] = internal(lambda pairs: pairs.vector, [_type], VECTOR)
    conversions.ON_DEMAND[VECTOR, _type] = internal(lambda v: BoundPairs(v, {}), [VECTOR], _type)

builtin = Topic("The older dialect")


def _bound(env: Environment, key: Floats, value: Any) -> Floats | int:
    """A number has no vector, so it adds nothing to the sum."""
    if isinstance(value, int | float):
        return 0
    return algebra.bind(env, key, env.embed([value]) if isinstance(value, str) else value)


@costing(lambda pairs, *_: getattr(pairs.written, "copied", len(pairs.written)) >> 7)
def write(env: Environment, pairs: BoundPairs, key: Floats | str, value: Any) -> BoundPairs:
    """Add a binding, and take out what was written under that very key before.

    A text is known by its spelling, since the model may give two texts one vector. A number or a
    string is read back by that alone, but two vectors under one mask could not be parted.
    """
    key, value = (on_host(x) if type(x) in ARRAYS else x for x in (key, value))
    role = env.embed([key]) if isinstance(key, str) else key
    place = np.packbits(mask(role) < 0).tobytes()
    name, owners = key if isinstance(key, str) else place, pairs.owners
    if not isinstance(value, int | float):
        earlier = owners.get(place, name)
        if isinstance(earlier, bytes) or isinstance(name, bytes):
            name = earlier
        elif earlier != name and np.ndarray in (type(value), type(pairs.written[earlier])):
            raise twin_keys(env, earlier, name)
        owners = with_key(owners, place, name)
    old = pairs.written.get(name, 0)
    vector = pairs.vector - _bound(env, role, old) + _bound(env, role, value)
    return BoundPairs(vector, with_key(pairs.written, name, value), owners)


@builtin("[]", {"memory": VECTOR_DICT, "key": VECTOR}, VECTOR)
def read(env: Environment, memory: BoundPairs, key: Floats) -> Floats:
    """Unbind the key from the sum of all the bindings. The result is noisy, so `snap` it."""
    return algebra.unbind(env, key, memory.vector)


def item(env: Environment, axon: BoundPairs, name: str, wanted: Type) -> Any:
    """An axon's vector, with noise, or its number or string, exactly."""
    if wanted == VECTOR:
        return read(env, axon, env.embed([name]))
    value = axon.written.get(name)
    if type(value) is int and wanted.name == "number":
        return float(value)
    if type(value) is not {"int": int, "number": float, "string": str}[wanted.name]:
        raise Fault("unknown-key", f"this axon has no `{wanted}` under {quote(name)}")
    return value
