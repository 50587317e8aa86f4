"""Running the rewrites over a program."""

from collections.abc import Iterable, Mapping

from sutra import ir
from sutra.optimise.facts import Facts, Scope
from sutra.optimise.lookahead import with_preview
from sutra.optimise.merging import merge
from sutra.optimise.numbering import Numbering
from sutra.optimise.rules import runs, simplify
from sutra.optimise.sharing import share
from sutra.prelude import algebra
from sutra.world import World


def optimise(
    world: World,
    functions: Mapping[str, ir.Function],
    inherits_stores: bool,
    inherited: Iterable[str],
) -> dict[str, ir.Function]:
    """The top level is the function with no name. `inherited` globals are set before it runs."""
    facts = Facts(world, functions, inherits_stores)
    facts.fixed.difference_update(inherited)
    for node in ir.walk(*(step for function in functions.values() for step in function.body)):
        if runs(node, algebra.embed) and isinstance(text := ir.parts(node)[0], ir.Const):
            world.expect(text.value)
    return {name: _function(function, facts) for name, function in functions.items()}


def _function(function: ir.Function, facts: Facts) -> ir.Function:
    scope = Scope(function)

    def rule(old: ir.Statement, new: ir.Statement) -> ir.Statement:
        if isinstance(old, ir.While) and isinstance(new, ir.While):
            return with_preview(new, old.body, facts)
        return simplify(new, facts, scope)

    body = tuple([ir.rewrite(step, rule) for step in function.body])
    number = Numbering(facts, scope, any(map(facts.writes, ir.walk(*body))))
    body = share(merge(body, number, scope), number, scope)
    return function._replace(slots=scope.slots, body=body)
