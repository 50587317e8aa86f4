"""Sutra's static types."""

from typing import NamedTuple

from sutra_runtime.records.layout import RecordType

MAX_INT = 2**63 - 1
MAX_TYPE_DEPTH = 16


class Type(NamedTuple):
    name: str
    args: tuple[Type, ...] = ()
    record: RecordType | None = None
    columns: tuple[str, ...] | None = None  # of a struct or a row, whose `args` are their types

    def __str__(self) -> str:
        return (
            f"{self.name}<{', '.join(map(str, self.args))}>"
            if self.args and self.columns is None
            else self.name
        )

    def is_too_big(self) -> bool:
        """Whether it is nested too deep, or has too many parts, to be compared quickly."""
        level = [self]
        for _ in range(MAX_TYPE_DEPTH):
            level = [arg for type in level for arg in type.args]
            if not level or len(level) > 10_000:
                break
        return bool(level)

    @property
    def is_stacked(self) -> bool:
        """Whether a batch of its values is one array-like object."""
        return bool(self.record) or self.name in ("vector", "match", "nodes", "array")

    @property
    def holds_vectors(self) -> bool:
        if self.args or self.columns is not None:
            return any(arg.holds_vectors for arg in self.args)
        return self not in (*SCALARS, VOID)

    @property
    def is_set(self) -> bool:
        return self.name == "set" and not self.record

    @property
    def fields(self) -> dict[str, Type]:
        return dict(zip(self.columns or (), self.args, strict=False))

    def holds(self, part: Type) -> bool:
        return self == part or any(arg.holds(part) for arg in self.args)


INT = Type("int")
NUMBER = Type("number")
BOOL = Type("bool")
FUZZY = Type("fuzzy")
STRING = Type("string")
VECTOR = Type("vector")
MATCH = Type("match")
NODES = Type("nodes")
CODEBOOK = Type("codebook")
GRAPH = Type("graph")
AXON = Type("Axon")
VECTOR_DICT = Type("dict", (VECTOR, VECTOR))
VOID = Type("void")
# Written without its items' types, which then come from the first value that it is given.
TUPLE = Type("tuple")

# The rest cannot be written in a program.
TABLE = Type("table")
CONDITION = Type("condition")  # on a table's cell
LAYER_MAP = Type("layer_map")  # what a probe reads at each layer and token
PROBE = Type("probe")
ENTRIES = Type("entries")  # anything that can be searched
NOTHING = Type("nothing")  # the items of an empty literal
ERROR = Type("error")  # fits anywhere, so that one mistake gives one message
T, K, V = Type("T"), Type("K"), Type("V")
VARIABLES = (T, K, V)

BOOKS = (CODEBOOK, GRAPH, TABLE, PROBE)
GENERIC = ("list", "map", "set", "dict", "tuple")
SCALARS = (INT, NUMBER, BOOL, FUZZY, STRING)
SET_ITEMS = (STRING, INT, NUMBER, BOOL)
MAP_KEYS = (*SET_ITEMS, VECTOR)
NAMED = {
    **{t.name: t for t in (*SCALARS, VECTOR, MATCH, NODES, CODEBOOK, GRAPH, AXON, VOID)},
    "float": NUMBER,
    "scalar": NUMBER,
    "String": STRING,
    "Character": STRING,
    "trit": FUZZY,
}


def list_of(item: Type) -> Type:
    return Type("list", (item,))


def set_of(item: Type) -> Type:
    return Type("set", (item,))


def array_of(item: Type) -> Type:
    """A record's array field, whose items are matches or records."""
    return Type("array", (item,))


def record_type(record: RecordType) -> Type:
    return Type(record.name, (), record)


def map_of(key: Type, value: Type) -> Type:
    return Type("map", (key, value))
