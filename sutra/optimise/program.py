"""Running the passes over a program."""

from collections.abc import Iterable, Mapping

from sutra.ir import nodes as ir
from sutra.ir.verify import verified
from sutra.optimise.facts import Facts, Scope
from sutra.optimise.independence import mark_independent
from sutra.optimise.lookahead import with_preview
from sutra.optimise.merging import merge
from sutra.optimise.numbering import Numbering
from sutra.optimise.rules import runs, simplify
from sutra.optimise.sharing import share
from sutra.prelude import algebra
from sutra.values.environment import Environment


def optimise(
    env: Environment,
    functions: Mapping[str, ir.Function],
    inherits_stores: bool,
    inherited: Iterable[str],
) -> dict[str, ir.Function]:
    """The top level is the function with no name. `inherited` globals are set before it runs."""
    facts = Facts(env, functions, inherits_stores)
    facts.fixed.difference_update(inherited)
    for node in ir.walk(*(step for function in functions.values() for step in function.body)):
        if runs(node, algebra.embed) and isinstance(text := ir.parts(node)[0], ir.Const):
            env.expect(text.value)
    done, scopes = dict(functions), {name: Scope(f) for name, f in functions.items()}
    for rewrite in (_apply_rules, merge, share, mark_independent):
        for name, function in done.items():
            number = Numbering(facts, scopes[name], name in facts.writers)
            body = rewrite(function.body, number, scopes[name])
            done[name] = function._replace(slots=scopes[name].slots, body=body)
        verified(done, rewrite.__name__)
    return done


def _apply_rules(body: ir.Block, number: Numbering, scope: Scope) -> ir.Block:
    def rule(old: ir.Statement, new: ir.Statement) -> ir.Statement:
        if isinstance(old, ir.While) and isinstance(new, ir.While):
            return with_preview(new, old.body, number.facts)
        return simplify(new, number.facts, scope)

    return tuple([ir.rewrite(step, rule) for step in body])
