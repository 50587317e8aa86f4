"""Rules that look at one node and what is under it. Each states its law."""

from collections.abc import Callable

from sutra import ir
from sutra.optimise import fused
from sutra.optimise.facts import Facts, Scope
from sutra.prelude import algebra, memory
from sutra.prelude.builtin import Param, internal
from sutra.types import MATCH, NUMBER, STRING, VECTOR, T
from sutra_runtime.algebra.binding import SCHEMES
from sutra_runtime.memory.matches import Matches

Rule = Callable[[ir.Statement, Facts, Scope], ir.Statement | None]

_MAX_INLINED = 40  # nodes


def is_constant(node: ir.Statement) -> bool:
    return isinstance(node, ir.Const | ir.Once)


def runs(node: ir.Statement, run: object) -> bool:
    return isinstance(node, ir.Apply) and node.builtin.run is run


def inline(node: ir.Statement, facts: Facts, scope: Scope) -> ir.Statement | None:
    """A call of `return e;`, where `e` is short and calls nothing, is a step and then `e`."""
    if not isinstance(node, ir.Call):
        return None
    callee = facts.functions[node.function]
    if len(callee.body) != 1 or not isinstance(callee.body[0], ir.Return):
        return None
    inner = [part for _, part in zip(range(_MAX_INLINED + 1), ir.walk(*callee.body), strict=False)]
    if len(inner) > _MAX_INLINED or any(isinstance(part, ir.Call) for part in inner):
        return None
    theirs = Scope(callee)
    places: list[ir.Expr] = [ir.Load(scope.new_slot(theirs.sets(i))) for i in range(callee.slots)]
    steps: list[ir.Expr] = []
    for slot, arg in enumerate(node.args):
        is_plain = is_constant(arg) or (isinstance(arg, ir.Load) and scope.is_stable(arg.slot))
        if is_plain and theirs.is_stable(slot):
            places[slot] = arg
            steps += [arg] if isinstance(arg, ir.Once) else []  # it may fail
        else:
            steps.append(ir.Store(places[slot][0], arg))  # type: ignore[arg-type]

    def move(_: ir.Statement, part: ir.Statement) -> ir.Statement:
        if isinstance(part, ir.Store):
            return ir.Store(places[part.slot][0], part.value)  # type: ignore[arg-type]
        return places[part.slot] if isinstance(part, ir.Load) else simplify(part, facts, scope)

    return ir.Sequence((*steps, ir.Step(node.span), ir.rewrite(callee.body[0].value, move)))


def once(node: ir.Statement, facts: Facts, scope: Scope) -> ir.Statement | None:
    """A global that is set once, and a pure step on constants, are the same every time."""
    if isinstance(node, ir.LoadGlobal) and node.name in facts.fixed:
        return ir.Once(node)
    if isinstance(node, ir.Apply) and all(map(is_constant, node.args)) and facts.is_pure(node):
        return ir.Once(node) if facts.is_lasting(node) else None
    return None


def label_or(node: ir.Statement, facts: Facts, scope: Scope) -> ir.Statement | None:
    """`match ?? "text"` needs no branch, since a constant cannot fail."""
    match node:
        case ir.Choose(
            ir.Sequence((ir.Store(_, found), test)), ir.Apply() as label, ir.Const(str()) as text
        ) if runs(test, memory.stands) and runs(label, Matches.labels):
            either = internal(Matches.labels_or, [MATCH, STRING], STRING, batched=True)
            return ir.Apply(either, (found, text), label.span)
    return None


def pack_entries(node: ir.Statement, facts: Facts, scope: Scope) -> ir.Statement | None:
    """A bundle of one codebook's entries under constant sign-flip roles is one gather and sum."""
    if not isinstance(node, ir.Apply) or not runs(node, algebra.bundle) or len(node.args) < 2:
        return None
    world = node.world or facts.world
    roles: list[ir.Expr] = []
    labels: list[ir.Expr] = []
    books: list[object] = []
    for part in node.args:
        match part:
            case ir.Apply(
                _,
                (ir.Once() as role, ir.Apply(_, (ir.Const(book), ir.Load() as label)) as entry),
                _,
                own,
            ) if runs(part, algebra.bind) and runs(entry, memory.entry) and facts.is_pure(entry):
                roles, labels, books = [*roles, role], [*labels, label], [*books, book]
                world = own or world
            case _:
                return None
    if world.binding is not SCHEMES["sign-flip"] or any(book is not books[0] for book in books):
        return None
    params = [Param(T), Param(T), *[Param(STRING, each=True)] * len(roles)]
    builtin = internal(fused.pack_entries, params, VECTOR, batched=True)
    args = fused.masks_of(roles, node.span), ir.Const(books[0]), *labels
    return ir.Try(ir.Apply(builtin, args, node.span), node)


def select_stacked(node: ir.Statement, facts: Facts, scope: Scope) -> ir.Statement | None:
    """A `select` of two lists that are written out needs no list for each row."""
    match node:
        case ir.Apply(builtin, (ir.Apply(first, scores), ir.Apply(second, options)), span) if (
            builtin.run is algebra.select
            and builtin.returns == VECTOR
            and first.name == second.name == "_pack"
            and len(scores) == len(options)
            and not facts.world.backend.is_foreign
        ):
            params = [Param(NUMBER, each=True)] * len(scores) + [Param(VECTOR)] * len(options)
            return ir.Apply(
                internal(fused.select, params, VECTOR, batched=True), (*scores, *options), span
            )
    return None


RULES: tuple[Rule, ...] = (inline, once, label_or, pack_entries, select_stacked)


def simplify(node: ir.Statement, facts: Facts, scope: Scope) -> ir.Statement:
    """The first rule that applies to a node whose parts are already simple."""
    for rule in RULES:
        if (simpler := rule(node, facts, scope)) is not None:
            return simpler
    return node
