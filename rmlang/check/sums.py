"""Which machines a sum such as `machine Careful = Apples + AvoidPlants` is made of."""

from collections.abc import Sequence

from rmlang import limits
from rmlang.check.imports import Files
from rmlang.check.names import duplicate
from rmlang.diagnostics import did_you_mean, error, spell_names
from rmlang.syntax.tree import Node


def parts_of(machine: Node, files: Files, within: Sequence[Node] = ()) -> list[Node]:
    """The machines that are written out, in order. One that is no sum is its own one part."""
    name, body = machine.children
    if body.kind != "parts":
        return [machine]
    chain, found = [*within, machine], []
    limits.NESTING.require(len(chain), "this sum", name.span)
    for use in (node for node in body.children if node.kind == "NAME"):
        part = _named(use, files)
        if part in chain:
            cycle = [node.name.text for node in (*chain[chain.index(part) :], part)]
            message = f"machine `{use.text}` is a part of itself"
            hint = "a sum needs a name of its own" if part is machine else None
            raise error("circular", message, use.span, witness=" holds ".join(cycle), hint=hint)
        found += parts_of(part, files, chain)
        limits.SUM_PARTS.require(len(found), f"machine `{name.text}`", name.span)
    return found


def summed(files: Files) -> set[Node]:
    """The machines, and the sums, that are a part of one of the spec's machines."""
    found: set[Node] = set()
    for machine in files.not_overridden(files.definitions("machine")):
        parts_of(machine, files)  # which refuses a cycle
        if parts := machine.find("parts"):
            found |= {_named(use, files) for use in parts.children if use.kind == "NAME"}
    return found


def _named(use: Node, files: Files) -> Node:
    """A machine of the same file, or else of one that it imports."""
    visible = files.visible_in(use.source, "machine")
    named = files.not_overridden([node for node in visible if node.name.text == use.text])
    if named[1:]:
        raise duplicate(f"machine `{use.text}`", named[1].name, named[0].name)
    if not named:
        names = [node.name.text for node in visible]
        known = f"the machines are {spell_names(names)}"
        message = f"there is no machine `{use.text}`"
        raise error("unknown-name", message, use.span, hint=did_you_mean(use.text, names) or known)
    return named[0]
