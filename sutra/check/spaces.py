"""Keeping a probe's vectors apart from the substrate's.

Every variable and expression that holds vectors is in one space, found by unification. A function
that only works on what it is given may be called in either. Roles and zero vectors take the space
of whatever they meet.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import assert_never

from sutra.core.diagnostics import Diagnostic
from sutra.core.source import Span
from sutra.dialect import builtins as dialect
from sutra.ir import nodes as ir
from sutra.prelude import algebra
from sutra.values.environment import Environment
from sutra_runtime.memory.codebook import Book

RESULT = ""
Homes = dict[tuple[str, str], Environment]
"""For a function, and a parameter's name or `RESULT`: the environment of those vectors."""

_EMBEDDING = (algebra.embed, dialect.snap_to_literals, dialect.literals)


class _Space:
    """One that is `shared` is the same in every call of the function that has it."""

    def __init__(self, env: Environment | None = None, shared: bool = False) -> None:
        self.env, self.shared, self.parent = env, shared or env is not None, self

    @property
    def root(self) -> _Space:
        space = self
        while space.parent is not space:
            space.parent = space = space.parent.parent
        return space


class Inference:
    def __init__(
        self,
        substrate: Environment,
        concepts: Environment,
        functions: Mapping[str, ir.Function],
        inherited: Mapping[str, Environment] | None,
    ):
        """`inherited` is the environments of earlier cells' globals. Later cells may yet embed."""
        self.problems: list[Diagnostic] = []
        self._substrate, self._concepts = substrate, concepts
        self._functions = functions
        self._embeds = inherited is not None
        self._span: Span | None = None  # of the latest node that has one
        self._globals: dict[str | int, _Space] = {
            name: _Space(concepts if env.space is concepts.space else substrate)
            for name, env in (inherited or {}).items()
        }
        self._nodes: dict[int, _Space] = {}
        self._ends: dict[str, dict[str, _Space]] = defaultdict(dict)
        for name, function in functions.items():
            for end, type in {**function.parameters, RESULT: function.returns}.items():
                self._ends[name] |= {end: _Space()} if type.holds_vectors else {}
        self._done: set[str] = set()
        for name in ["", *(name for name in ir.callees_first(functions) if name)]:
            self._name, parameters = name, enumerate(functions[name].parameters)
            ends = self._ends[name]
            self._slots: dict[str | int, _Space] = {i: ends[p] for i, p in parameters if p in ends}
            for step in functions[name].body:
                self._visit(step)
            self._done.add(name)

    def _environment(self, space: _Space) -> Environment:
        """A program that embeds nothing has only the probe's space."""
        return space.root.env or (self._substrate if self._embeds else self._concepts)

    def homes(self) -> Homes:
        ends = self._ends.items()
        return {
            (f, end): self._environment(space)
            for f, spaces in ends
            for end, space in spaces.items()
        }

    def global_homes(self) -> dict[str, Environment]:
        return {str(name): self._environment(space) for name, space in self._globals.items()}

    def placed(self, function: ir.Function) -> ir.Function:
        """The function, with each builtin that needs an environment given the right one."""

        def place(old: ir.Statement, new: ir.Statement) -> ir.Statement:
            if isinstance(new, ir.Apply) and id(old) in self._nodes:
                return new._replace(env=self._environment(self._nodes[id(old)]))
            return new

        return function._replace(body=tuple(ir.rewrite(step, place) for step in function.body))

    def _join(self, spaces: Iterable[_Space | None], span: Span | None) -> _Space | None:
        roots = [space.root for space in spaces if space]
        environments = {root.env for root in roots} - {None}
        if len(environments) > 1:
            title = f"a probe's vectors cannot be mixed with those of {self._substrate.space.name}"
            help = "pass a concept's `.label` across, or train the probe with `--space`"
            self.problems.append(Diagnostic("mixed-spaces", title, span, help=help))
            return _Space()
        for root in roots[1:]:
            roots[0].shared |= root.shared
            roots[0].env, root.parent = roots[0].env or root.env, roots[0]
        return roots[0] if roots else None

    def _of_substrate(self) -> _Space:
        self._embeds = True
        return _Space(self._substrate)

    def _store(
        self, variables: dict[str | int, _Space], key: str | int, value: ir.Expr, shared: bool
    ) -> _Space | None:
        if (space := self._visit(value)) is None:
            return None
        return self._join([variables.setdefault(key, _Space(shared=shared)), space], self._span)

    def _visit(self, node: ir.Statement) -> _Space | None:
        """The space of the vectors that `node` gives, if it gives any."""
        self._span = getattr(node, "span", self._span)
        match node:
            case ir.Const(Book() as book):
                is_probe = book.space is self._concepts.space
                return _Space(self._concepts) if is_probe else self._of_substrate()
            case ir.Const(value):
                return _Space() if value == () else None
            case ir.Load(slot):
                return self._slots.get(slot)
            case ir.LoadGlobal(name):
                return self._globals.get(name)
            case ir.Store(slot, value):
                return self._store(self._slots, slot, value, shared=False)
            case ir.StoreGlobal(name, value):
                return self._store(self._globals, name, value, shared=True)
            case ir.Return(value):
                return self._join(
                    [self._visit(value), self._ends[self._name].get(RESULT)], self._span
                )
            case ir.Apply():
                return self._apply(node)
            case ir.Call():
                return self._call(node)
            case ir.Choose() | ir.Sequence() | ir.Print() | ir.If() | ir.While() | ir.Jump():
                spaces = [self._visit(part) for part in ir.parts(node)]
                if isinstance(node, ir.Choose):
                    return self._join(spaces[1:], self._span)
                return spaces[-1] if isinstance(node, ir.Sequence) else None
            case ir.Once() | ir.Try() | ir.Step() | ir.Update():
                raise AssertionError("the optimiser runs later")
            case _:
                assert_never(node)

    def _apply(self, node: ir.Apply) -> _Space | None:
        builtin, spaces = node.builtin, [self._visit(arg) for arg in node.args]
        if builtin.run in _EMBEDDING or builtin.returns.record:
            spaces.append(self._of_substrate())
        self._span = node.span
        space = self._join([*spaces, _Space(shared=builtin.needs_env)], node.span)
        assert space is not None
        if builtin.needs_env:
            self._nodes[id(node)] = space
        return space if builtin.returns.holds_vectors else None

    def _call(self, node: ir.Call) -> _Space | None:
        ends, copies = self._ends[node.function], defaultdict[_Space, _Space](_Space)
        for space in ends.values():
            space.root.shared |= node.function not in self._done
        own = {end: s if s.root.shared else copies[s.root] for end, s in ends.items()}
        for parameter, arg in zip(
            self._functions[node.function].parameters, node.args, strict=True
        ):
            self._join([own.get(parameter), self._visit(arg)], node.span)
        self._span = node.span
        return own.get(RESULT)
