"""The error for a name that an expression cannot read."""

from rmlang.check.report import AlreadyReported
from rmlang.check.scope import Scope
from rmlang.diagnostics import did_you_mean, error, spell_names
from rmlang.ir.expressions import Enum
from rmlang.syntax.tree import Node

CONSTANT_HINTS = {word: f"write `{word.lower()}`" for word in ("True", "TRUE", "False", "FALSE")}
_GRID_HINT = "only a world with a `grid` has `row`, `col` and `cell`"
_HINTS = {
    **CONSTANT_HINTS,
    **dict.fromkeys(("cell", "row", "col"), _GRID_HINT),
    **dict.fromkeys(("inf", "nan", "Infinity"), "every number must be finite"),
    "otherwise": "the remaining probability goes to `else:`",
    "stay": "`stay` is a whole outcome, as in `else: stay`",
}


def unknown_name(node: Node, scope: Scope, wanted: Enum | None) -> Exception:
    context, name = scope.context, node.text
    if name in context.doubtful:
        return AlreadyReported()
    hint = _HINTS.get(name)
    if name in context.label_names:
        message = f"`{name}` is a label, which only a machine's guards can read"
        hint = "a `let` in the world can name its condition, for the label and for this"
        return error("unknown-name", message, node.span, hint=hint)
    if node.source.text.endswith(("// ", " //"), 0, node.start):
        hint = "a comment starts with `#`; `//` divides integers"
    elif wanted and not hint:
        hint = did_you_mean(name, wanted.members[:1000])
    hint = hint or did_you_mean(name, [*scope.names(), *context.members, *context.action_names])
    if not hint and len(name) == 1 and name.isupper() and scope.find("cell"):
        hint = f'a cell character stands in double quotes: `"{name}"`'
    if not hint and context.actions is None:
        hint = "with no world, there are only params, lets, loop indices and a machine's variables"
    if not hint and scope.names():
        hint = f"the names in scope are {spell_names(scope.names())}"
    return error("unknown-name", f"`{name}` is not defined", node.span, hint=hint)
