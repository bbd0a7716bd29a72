"""Reading Toro Icarte's task files. Their lines are Python, which is parsed and never run."""

import ast
import math
import operator
import re
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from rmlang import limits
from rmlang.diagnostics import Diagnostic, RmlangError, Source, Span, did_you_mean, error
from rmlang.interop.icarte_formulas import exactly, is_event, parse_formula
from rmlang.ir.formulas import TRUE, Formula, Holds

_EDGE_HINT = (
    "an edge is (from, to, 'formula', reward), as in (0,1,'a&!b',ConstantRewardFunction(1))"
)
_ARITHMETIC = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
}  # fmt: skip
# Whether each reward function takes a table of formulas, and whether its amounts are noisy.
_REWARD_FUNCTIONS = {
    "ConstantRewardFunction": (False, False),
    "NoisyContRewardFunction": (False, True),
    "LabelRewardFunction": (True, False),
    "NoisyContLabelRewardFunction": (True, True),
}


class Payment(NamedTuple):
    """A reward that is uniform in `centre` ± `spread`."""

    centre: float
    spread: float = 0.0


class TaskEdge(NamedTuple):
    """One edge of a task file."""

    source: int
    target: int
    formula: Formula
    payments: list[tuple[Formula, Payment]]  # the first that matches, or else 0
    span: Span
    written: str | tuple[str, ...]  # the formula's text, or a tuple of events


class TaskFile(NamedTuple):
    """What a task file says, before any dialect is applied."""

    start: int
    start_span: Span
    terminals: set[int] | None  # None in the older format
    edges: list[TaskEdge]
    header: list[str] | None  # the names that are listed before the start state, if a line is
    of_events: bool  # whether its edges name events, and not formulas

    @property
    def has_tuples(self) -> bool:
        return any(isinstance(edge.written, tuple) for edge in self.edges)


def read_task_file(source: Source) -> TaskFile:
    lines = deque(_lines(source))
    if not lines:
        raise _fault("this task file is empty", Span(source, 0, 0))
    headers = []
    while len(lines) > 1 and (listed := _strings(lines[0].parse())) is not None:
        headers.append(listed)
        lines.popleft()
    first = lines.popleft()
    start = first.start_state()
    pays_numbers = all(line.pays_a_number() for line in lines)
    terminals, edges = _body(lines, pays_numbers)
    if not edges:
        raise _fault("this task file has no edges", (first, *lines)[-1].span, _EDGE_HINT)
    header = list(filter(is_event, headers[0])) if headers else None
    task = TaskFile(start, first.span, terminals, edges, header, of_events=False)
    return _with_events(task) if task.has_tuples or pays_numbers else task


def _body(lines: Iterable["_Line"], of_events: bool) -> tuple[set[int] | None, list[TaskEdge]]:
    """The terminal states, if they are listed, and the edges."""
    terminals, edges, faults = None, [], list[Diagnostic]()
    for position, line in enumerate(lines):
        try:
            node = line.parse()
            if position == 0 and isinstance(node, ast.List | ast.Set):
                terminals = {line.state(item) for item in node.elts}
            else:
                edges.append(line.edge(node, of_events))
        except RmlangError as fault:
            faults += fault.diagnostics
            if len(faults) == limits.ERRORS_SHOWN:
                break
    if faults:
        raise RmlangError(faults)
    return terminals, edges


def _with_events(task: TaskFile) -> TaskFile:
    """The task with its edges read as events. Beside tuples, a lone name is a tuple of one."""

    def events(edge: TaskEdge) -> tuple[str, ...] | None:
        if isinstance(edge.written, tuple):
            return edge.written
        return (edge.written,) if is_event(edge.written) else None

    known = sorted({name for edge in task.edges for name in events(edge) or ()})
    exact, edges = task.has_tuples, []
    for edge in task.edges:
        if (names := events(edge)) is None:
            edges.append(edge)
        else:
            edges.append(edge._replace(formula=exactly(names, known) if exact else Holds(names[0])))
    return task._replace(edges=edges, of_events=True)


def _strings(node: ast.expr) -> list[str] | None:
    """The strings in a string literal, or in a tuple or list that has nothing else."""
    items = node.elts if isinstance(node, ast.Tuple | ast.List) else [node]
    found = [i.value for i in items if isinstance(i, ast.Constant) and isinstance(i.value, str)]
    return found if len(found) == len(items) else None


def _lines(source: Source) -> Iterator["_Line"]:
    for found in re.finditer(r"^[^\S\n]*([^\s#].*)", source.text, re.MULTILINE):
        text = re.sub(r"\s", " ", found[1].rstrip())  # a pasted line may have no-break spaces
        yield _Line(text, Span(source, found.start(1), found.start(1) + len(text)))


def _fault(message: str, span: Span, hint: str | None = None) -> RmlangError:
    return error("bad-task-file", message, span, hint=hint)


class _Line(NamedTuple):
    text: str
    span: Span

    def parse(self) -> ast.expr:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text, mode="eval").body
        except (SyntaxError, ValueError) as fault:
            cause = fault.args[0]
        except (RecursionError, MemoryError):
            cause = "it nests too deeply"
        raise _fault(f"this is no line of a task file: {cause}", self.span)

    def place(self, node: ast.expr) -> Span:
        encoded = self.text.encode()
        start, end = (len(encoded[:at].decode()) for at in (node.col_offset, node.end_col_offset))
        return Span(self.span.source, self.span.start + start, self.span.start + end)

    def edge(self, node: ast.expr, of_events: bool) -> TaskEdge:
        if not (isinstance(node, ast.Tuple) and len(node.elts) == 4):
            raise _fault("expected an edge", self.place(node), _EDGE_HINT)
        source, target, guard, reward = node.elts
        states = self.state(source), self.state(target)
        if (texts := _strings(guard)) is None:
            message = "expected a formula in quotes, such as 'a&!b', or a tuple of events in quotes"
            raise _fault(message, self.place(guard))
        written = texts[0] if isinstance(guard, ast.Constant) else tuple(texts)
        # The formula for events follows once all of the file's events are known.
        later = isinstance(written, tuple) or (of_events and is_event(written))
        formula = TRUE if later else self.formula(guard)
        return TaskEdge(*states, formula, self.payments(reward), self.place(node), written)

    def pays_a_number(self) -> bool:
        with suppress(RmlangError):  # a faulty line is reported when its edge is read
            match self.parse():
                case ast.Tuple([_, _, _, reward]):
                    return _is_number(reward)
        return False

    def start_state(self) -> int:
        match node := self.parse():
            case ast.Tuple([ast.Constant(int()), ast.List() as variables]):
                message = "this task file is a template, whose variables have no values"
                hint = "write their values into the events, and delete this list"
                raise _fault(message, self.place(variables), hint)
        return self.state(node, "a task file begins with its start state, such as 0")

    def state(self, node: ast.expr, message: str = "a state must be a whole number") -> int:
        match node:
            case ast.Constant(int(number)) if number < 2**63:
                return int(number)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))) if number < 2**63:
                return -number
        raise _fault(message, self.place(node))

    def formula(self, node: ast.expr) -> Formula:
        if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
            raise _fault("expected a formula in quotes, such as 'a&!b'", self.place(node))
        try:
            return parse_formula(node.value, self.span)
        except ValueError as fault:
            hint = "a formula joins names with `!`, `&` and `|`, as in 'a&!b|c'"
            raise _fault(f"this formula {fault}", self.place(node), hint) from None

    def payments(self, node: ast.expr) -> list[tuple[Formula, Payment]]:
        if _is_number(node):
            return [(TRUE, Payment(self.number(node)))]
        name = getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
        if not isinstance(node, ast.Call) or name not in _REWARD_FUNCTIONS:
            known = f"import reads numbers, {', '.join(_REWARD_FUNCTIONS)}"
            is_typo = name.lower().endswith("function") or name.startswith("Const")
            raise error(
                "inexpressible-reward",
                f"the reward function on line {self.span.line} cannot be expressed in a spec",
                self.place(node),
                hint=(is_typo and did_you_mean(name, _REWARD_FUNCTIONS)) or known,
            )
        by_label, noisy = _REWARD_FUNCTIONS[name]
        if not by_label:
            arguments = list(node.args)
            for expected in ("c", "eps")[len(arguments) :]:
                arguments += [given.value for given in node.keywords if given.arg == expected]
            if len(arguments) == len(node.args) + len(node.keywords) == 1 + noisy:
                return [(TRUE, Payment(*map(self.number, arguments)))]
        elif len(node.args) == 1 and not node.keywords and isinstance(node.args[0], ast.Dict):
            entries = zip(node.args[0].keys, node.args[0].values, strict=True)
            # As in Python, a repeated key keeps its first place and takes its last value.
            table = {ast.dump(key) if key else "": (key or node, paid) for key, paid in entries}
            return [(self.formula(key), self.amount(paid, noisy)) for key, paid in table.values()]
        amount = "c, eps" if noisy else "c"
        usage = f"{{'formula': {f'({amount})' if noisy else amount}}}" if by_label else amount
        raise _fault(f"expected {name}({usage})", self.place(node))

    def amount(self, node: ast.expr, noisy: bool) -> Payment:
        if not noisy:
            return Payment(self.number(node))
        if isinstance(node, ast.Tuple | ast.List) and len(node.elts) == 2:
            return Payment(*map(self.number, node.elts))
        raise _fault("expected a pair (c, eps)", self.place(node))

    def number(self, node: ast.expr) -> float:
        try:
            value = _evaluate(node)
        except (ArithmeticError, RecursionError):
            value = math.nan
        if not abs(value) < 1e300:
            raise _fault("expected a finite number", self.place(node))
        return value + 0.0


def _is_number(node: ast.expr) -> bool:
    """Whether a reward is written as a number, and not as a function."""
    return isinstance(node, ast.Constant | ast.UnaryOp | ast.BinOp)


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(int(number) | float(number)):
            return float(number)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return -_evaluate(operand) if isinstance(sign, ast.USub) else _evaluate(operand)
        case ast.BinOp(left, sign_between, right) if type(sign_between) in _ARITHMETIC:
            return float(_ARITHMETIC[type(sign_between)](_evaluate(left), _evaluate(right)))
    return math.nan
