"""The values of an expression on many steps at once, with the semantics of `ir.evaluate`."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from rmlang import limits
from rmlang.arrays import Int64s
from rmlang.ir.evaluate import ARITHMETIC, COMPARISONS, PARTIAL_FUNCTIONS
from rmlang.ir.expressions import Action, Apply, Constant, Expression, Lookup, Read, Type
from rmlang.ir.walk import Visit, fold, visit_operands

_LARGEST = 2**limits.INTEGER_BITS.most - 1
_EXACT_AS_REAL = 2**53
_UFUNCS: dict[str, Any] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "//": np.floor_divide,
    "%": np.remainder, "**": np.power, "min": np.minimum, "max": np.maximum,
    "negate": np.negative, "not": np.logical_not, "abs": np.abs, "floor": np.floor, "ceil": np.ceil,
}  # fmt: skip


class Evaluation(NamedTuple):
    """An expression's value on each step. `data` means nothing on the steps of `fault`."""

    data: Any
    fault: Any = None  # None if no step faults

    def holds(self) -> Any:
        """A condition's truth, with a fault as false."""
        return self.data if self.fault is None else self.data & ~self.fault

    def holds_or_faults(self) -> Any:
        return self.data if self.fault is None else self.data | self.fault


class _Memo(dict[Expression, Evaluation]):
    """The nodes' values so far. Past a budget of bytes, only nodes that recur are kept."""

    room = 2**26
    computed: set[Expression] | None = None

    def __setitem__(self, node: Expression, values: Evaluation) -> None:
        self.room -= values.data.nbytes
        if self.room < 0:
            self.computed = self.computed or set()
            if node not in self.computed:
                self.computed.add(node)
                return
        super().__setitem__(node, values)


class Evaluator:
    """Evaluates on the steps (source, action, arrival), which broadcast together.

    `source` and `arrival` index the rows of `valuations`.
    """

    def __init__(
        self, valuations: Int64s, source: Any = None, action: Any = None, arrival: Any = None
    ) -> None:
        self._valuations = valuations
        self._rows = (source, arrival)
        self._action = action
        self._columns: dict[tuple[int, bool], Any] = {}
        self._known = _Memo()

    def __call__(self, expression: Expression) -> Evaluation:
        if isinstance(expression, Constant):
            return Evaluation(_dtype(expression.type)(expression.value))
        with np.errstate(all="ignore"):
            return fold(expression, self._visit, self._known)

    def column(self, variable: int, primed: bool = False) -> Any:
        key = (variable, primed)
        if key not in self._columns:
            self._columns[key] = self._valuations[:, variable][self._rows[primed]]
        return self._columns[key]

    def _visit(self, node: Expression) -> Visit[Evaluation]:
        if isinstance(node, Constant):
            return self(node)
        if isinstance(node, Read):
            data, fault = self.column(node.variable, node.primed), None
        elif isinstance(node, Action):
            data, fault = self._action, None
        elif isinstance(node, Lookup):
            data, fault = yield from _look_up(node)
        else:
            data, fault = yield from _OPERATORS.get(node.operator, _arithmetic)(node)
        return Evaluation(np.asarray(data, _dtype(node.type)), fault)


def _dtype(kind: Type) -> Any:
    return np.bool_ if kind == "bool" else np.float64 if kind == "real" else np.int64


def _joined(fault: Any, more: Any, where: Any = None) -> Any:
    """The steps that fault: those of `fault`, and those of `more` that are also in `where`."""
    if more is None:
        return fault
    more = more if where is None else more & where
    if not np.count_nonzero(more):
        return fault
    return more if fault is None else fault | more


def _outside(index: Any, size: int) -> Any:
    return np.asarray(index, np.int64).view(np.uint64) >= size


def _look_up(node: Lookup) -> Visit[Evaluation]:
    if not node.table.size:
        return Evaluation(0, np.True_)
    place, fault = None, None
    for operand, size in zip(node.indices, node.table.shape, strict=True):
        index = yield operand
        fault = _joined(_joined(fault, index.fault), _outside(index.data, size))
        place = index.data if place is None else place * size + index.data
    data = node.table.take(np.asarray(place), mode="clip")
    return Evaluation(data, fault if node.missing is None else _joined(fault, data < 0))


def _connective(node: Apply) -> Visit[Evaluation]:
    is_and = node.operator == "and"
    undecided, fault = np.True_, None
    for operand in node.operands:
        values = yield operand
        fault = _joined(fault, values.fault, undecided)
        undecided = undecided & (values.data if is_and else ~values.data)
        if not np.count_nonzero(undecided):
            break
    return Evaluation(undecided if is_and else ~undecided, fault)


def _conditional(node: Apply) -> Visit[Evaluation]:
    condition, then, otherwise = yield from visit_operands(node)
    fault = _joined(condition.fault, then.fault, condition.data)
    fault = _joined(fault, otherwise.fault, ~condition.data)
    return Evaluation(np.where(condition.data, then.data, otherwise.data), fault)


def _select(node: Apply) -> Visit[Evaluation]:
    items = node.operands[1:]
    index = yield node.operands[0]
    outside = _outside(index.data, len(items))
    data, fault = _dtype(node.type)(0), _joined(index.fault, outside)
    for position in np.flatnonzero(np.bincount(np.asarray(index.data)[~outside])).tolist():
        item = yield items[position]
        chosen = index.data == position
        data, fault = np.where(chosen, item.data, data), _joined(fault, item.fault, chosen)
    return Evaluation(data, fault)


def _compared(name: str, left: Any, right: Any) -> Any:
    if (left.dtype == np.float64) != (right.dtype == np.float64):
        integers = right if left.dtype == np.float64 else left
        if np.count_nonzero(abs(integers) > _EXACT_AS_REAL):
            return np.asarray(COMPARISONS[name](left.astype(object), right.astype(object)), bool)
    return COMPARISONS[name](left, right)


def _comparison(node: Apply) -> Visit[Evaluation]:
    left, right = yield from visit_operands(node)
    fault = _joined(left.fault, right.fault)
    return Evaluation(_compared(node.operator, left.data, right.data), fault)


def _membership(node: Apply) -> Visit[Evaluation]:
    value = yield node.operands[0]
    found, fault, constants = np.False_, value.fault, []
    for operand in node.operands[1:]:
        if isinstance(operand, Constant) and operand.type == node.operands[0].type:
            constants.append(operand.value)
        else:
            candidate = yield operand
            found = found | _compared("==", value.data, candidate.data)
            fault = _joined(fault, candidate.fault)
    if constants:
        listed = np.sort(constants)
        found = found | (listed.take(listed.searchsorted(value.data), mode="clip") == value.data)
    return Evaluation(found, fault)


def _unary(node: Apply) -> Visit[Evaluation]:
    data, fault = yield node.operands[0]
    if node.operator in ("floor", "ceil") and data.dtype == np.float64:
        fault = _joined(fault, abs(data) >= float(_LARGEST))
    elif node.operator != "not":
        data = np.asarray(data, _dtype(node.type))
    return Evaluation(_UFUNCS[node.operator](data), fault)


def _partial_function(node: Apply) -> Visit[Evaluation]:
    """Python's own function, on each distinct argument. NumPy's can differ in the last bit."""
    function = PARTIAL_FUNCTIONS[node.operator][0]
    arguments, fault = [], None
    place: Any = 0
    for operand in node.operands:
        values = yield operand
        distinct, inverse = np.unique(values.data, return_inverse=True)
        arguments.append(distinct)
        place = place * len(distinct) + inverse.reshape(np.shape(values.data))
        fault = _joined(fault, values.fault)
    places, inverse = np.unique(place, return_inverse=True)
    indices = np.unravel_index(places, list(map(len, arguments)))
    columns = [distinct[at].tolist() for distinct, at in zip(arguments, indices, strict=True)]
    results, undefined = np.zeros(len(places), _dtype(node.type)), np.zeros(len(places), np.bool_)
    for number, given in enumerate(zip(*columns, strict=True)):
        try:
            results[number] = function(*given)
        except (ValueError, OverflowError):
            undefined[number] = True
    inverse = inverse.reshape(np.shape(place))
    return Evaluation(results[inverse], _joined(fault, undefined[inverse]))


def _arithmetic(node: Apply) -> Visit[Evaluation]:
    name, dtype = node.operator, _dtype(node.type)
    data, fault = yield node.operands[0]
    data = np.asarray(data, dtype)
    for operand in node.operands[1:]:
        values = yield operand
        left, right = data, np.asarray(values.data, dtype)
        fault = _joined(fault, values.fault)
        if dtype is np.int64 and name == "**":
            fault, right = _joined(fault, right < 0), np.maximum(right, 0)
        data = _UFUNCS[name](left, right)
        if name not in ARITHMETIC:
            continue
        if dtype is np.float64:
            fault = _joined(fault, ~np.isfinite(data))
        elif name in ("//", "%"):
            fault = _joined(fault, right == 0)
        else:
            fault = _joined(fault, _overflows(name, left, right))
    return Evaluation(data, fault)


def _overflows(name: str, left: Any, right: Any) -> Any:
    """Where an integer result does not fit. Reals decide, except close to the limit."""
    size = abs(_UFUNCS[name](left, right, dtype=np.float64))
    if not np.count_nonzero(size > 0.99 * _LARGEST):
        return None
    past = np.array(size > 1.01 * _LARGEST)
    close = ~past & (size > 0.99 * _LARGEST)
    exact = (np.broadcast_to(side, past.shape)[close].astype(object) for side in (left, right))
    past[close] = abs(reduce(ARITHMETIC[name], exact)) > _LARGEST
    return past


_OPERATORS = {
    "and": _connective, "or": _connective, "if": _conditional, "select": _select, "in": _membership,
    **dict.fromkeys(COMPARISONS, _comparison),
    **dict.fromkeys(("negate", "not", "abs", "floor", "ceil"), _unary),
    **dict.fromkeys(PARTIAL_FUNCTIONS, _partial_function),
}  # fmt: skip
