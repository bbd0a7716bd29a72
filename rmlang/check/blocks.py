"""The statements of a block, with its loops unrolled, its `if`s decided and its lets in scope."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from rmlang.check.expressions import fixed, iterations, spread_names
from rmlang.check.lets import declare_lets
from rmlang.check.names import Name, duplicate
from rmlang.check.report import AlreadyReported
from rmlang.check.scope import Scope
from rmlang.syntax.tree import Node

Statement = tuple[Node, Scope]


def check_definition(definition: Node, scope: Scope) -> None:
    """Check a `let` or a `param`, even if nothing uses it."""
    with scope.report:
        if binding := scope.find(definition.name.text):
            binding.get(definition.name)


def unroll(
    statements: Sequence[Node], scope: Scope, kinds: Collection[str] = ()
) -> Iterator[Statement]:
    """Each statement of these kinds, or of all, with its scope. `scope` has the block's lets."""
    for node in statements:
        if node.kind in ("loop", "branch"):
            if not kinds or any(inner.kind in kinds for inner in written([node])):
                yield from _unroll_nested(node, scope, kinds)
        elif node.kind == "let":
            if not kinds:
                check_definition(node, scope)
        elif not kinds or node.kind in kinds:
            yield node, scope


def _unroll_nested(node: Node, scope: Scope, kinds: Collection[str]) -> Iterator[Statement]:
    with scope.report:
        for body, inner in _turns(node, scope, kinds):
            yield from unroll(body, inner, kinds)
        return
    scope.context.doubtful.update(part.text for part in node.walk() if part.kind == "NAME")


def _turns(
    node: Node, scope: Scope, kinds: Collection[str]
) -> Iterator[tuple[Sequence[Node], Scope]]:
    """The body of a loop once for each turn, or that of an `if` that applies."""
    head, *blocks = node.children
    if node.kind == "loop":
        body = blocks[0].children
        size = sum(not kinds or statement.kind in kinds for statement in body)
        scopes: Iterable[Scope] = iterations(head, scope, max(size, 1))
    else:
        holds = fixed(head, scope, "bool", "the condition of an `if` block")
        body = blocks[0].children if holds else blocks[1].children if blocks[1:] else ()
        scopes = [scope.inner(head)]
    for inner in scopes:
        declare_lets(body, inner)
        yield body, inner


def block_scope(block: Node, outer: Scope) -> Scope:
    """The scope of a rule's, an edge's or a test's block, with its lets."""
    if not block.find("let"):
        return outer
    scope = outer.inner(block, outer.repeats)
    declare_lets(block.children, scope)
    return scope


def require_outcomes(outcomes: Sequence[Node], block: Node, scope: Scope) -> None:
    """Refuse a second `else` in the block of a rule or an edge, or outcomes lost to an error."""
    remainders = [node for node in outcomes if node.kind in ("remainder", "last_branch")]
    if remainders[1:]:
        raise duplicate("`else`", remainders[1], remainders[0])
    if not outcomes and block.children and scope.report.failed:
        raise AlreadyReported


def require_expandable(statements: Sequence[Node], scope: Scope) -> None:
    """Refuse loops that make too many statements, before any of those is checked."""
    before = scope.context.expansion
    _count_turns(statements, scope)
    scope.context.expansion = before


def _count_turns(statements: Sequence[Node], scope: Scope) -> None:
    """Go through the loops' heads only, which adds their turns to the scope's count."""
    for node in statements:
        if (block := _outcomes(node)) and _has_loop(block):
            _count_turns(block.children, block_scope(block, scope))
        elif node.kind in ("loop", "branch"):
            is_innermost = not any(map(_has_loop, node.children[1:]))
            with scope.report:
                for body, inner in _turns(node, scope, ()):
                    if is_innermost:
                        break  # all its turns were counted before the first
                    _count_turns(body, inner)


def _outcomes(statement: Node) -> Node | None:
    return statement.find("block") if statement.kind in ("rule", "edge") else None


def _has_loop(block: Node) -> bool:
    """Whether a block has a loop, or something that may hold one, among its statements."""
    return any(
        node.kind in ("loop", "branch") or ((inner := _outcomes(node)) and _has_loop(inner))
        for node in block.children
    )


def written(statements: Sequence[Node]) -> Iterator[Node]:
    """The statements as they are written, within loops and `if`s too."""
    pending = list(reversed(statements))
    while pending:
        node = pending.pop()
        if node.kind in ("loop", "branch"):
            for block in reversed(node.children[1:]):
                pending += reversed(block.children)
        else:
            yield node


def listed_names(
    names: Node, scope: Scope, spread: Callable[[Node, Scope], list[Name]] = spread_names
) -> Iterator[Name]:
    """The names of a declaration such as `states a, s[1..3]`."""
    for node in names.children:
        with scope.report:
            yield from spread(node, scope)
            continue
        scope.context.doubtful.add(node.name.text)
