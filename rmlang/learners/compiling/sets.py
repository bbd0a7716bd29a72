"""The functions of a confidence set: checking what they give, and compiling them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from inspect import signature
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from rmlang.diagnostics import RmlangError, bad_option, error
from rmlang.jit import Callback, inlined, is_ours
from rmlang.kernel_cache import off_main_thread
from rmlang.learners.compiling.errors import short_compile_errors
from rmlang.learners.compiling.functions import compile_function, plain_function
from rmlang.learners.compiling.user_code import code_digest, definition_span
from rmlang.records import Record, Records

if TYPE_CHECKING:
    from rmlang.learners.confidence_sets import BoundRow, ConfidenceSet

_PARAMETERS = {
    "radius": ("n", "outcomes", "delta"),
    "bounds": ("count", "n", "outcomes", "delta"),
    "unseen_mass": ("n", "seen", "delta"),
}
_INTEGERS = "compiled integers have 64 bits and no fractions, so write 2.0**outcomes or n**-1.0"
_compiled: dict[object, tuple[dict[str, Any], Callback[..., bool]]] = {}


def argument_count(role: str, function: Any) -> int:
    """How many arguments the function is called with: those of its role, and `t` if it asks."""
    names = _PARAMETERS[role]
    if isinstance(plain_function(function), FunctionType):
        parameters = signature(function)
        further = list(parameters.parameters)[len(names) :]
        arguments = (*names, "t") if "t" in further else names
        with suppress(TypeError):
            parameters.bind(*arguments)
            if "t" not in further[1:]:
                return len(arguments)
        function = f"{plain_function(function).__name__}{parameters}"
    expected = f"({', '.join(names)}), with or without a `t` after those"
    raise bad_option(f"{role} must be a Python function of {expected}, unlike {function}")


class CompiledSet:
    def __init__(self, confidence_set: "ConfidenceSet") -> None:
        self._functions = functions = confidence_set.functions()
        self._counts = {role: argument_count(role, each) for role, each in functions.items()}
        self.depends_on_time = any(n > len(_PARAMETERS[role]) for role, n in self._counts.items())
        self._users = [r for r, f in functions.items() if isinstance(f, partial) or not is_ours(f)]
        self.is_built_in = not self._users

        versions = (
            code_digest(f, plain_function(f).__module__) if role in self._users else f
            for role, f in functions.items()
        )
        key = type(confidence_set), *self._counts.values(), *versions
        if key not in _compiled:
            compiled = functions | {role: compile_function(functions[role]) for role in self._users}
            bound_row = confidence_set.bounder(*((compiled[r], self._counts[r]) for r in functions))
            if self._users:
                bound_row = _without_exceptions(bound_row)
            _compiled[key] = compiled, Callback(bound_row, [*functions.values()])
        self._compiled, self._bound_row = _compiled[key]

    def pointer(self, row: Record, cells: Records) -> "BoundRow":
        return self._bound_row.pointer(row, cells, 0, 0.0, 0, 0.0)

    def try_out(self, outcomes: int, delta: float) -> None:
        """Find most faults before any run, and any difference that compiling makes."""
        for n in (1, 10, 10**4, 10**9) if self._users else ():
            counts = [n] if outcomes == 1 or n == 1 else [n - n // 3, n // 3]
            for role, arguments in self._calls(counts, outcomes, delta, 1 << n.bit_length()):
                expected = self._value(role, arguments)
                if role in self._users:
                    found = off_main_thread(partial(self._compiled_value, role, arguments))
                    if not np.allclose(found, expected, rtol=1e-6, atol=1e-12):
                        cause = f"is {expected} in Python, but {found} when compiled"
                        raise self._fault(role, arguments, cause, _INTEGERS)

    def fault(
        self, row: Record, cells: Records, outcomes: int, delta: float, t: int
    ) -> RmlangError:
        """Why a row has no set."""
        counts = cells["count"][row.first : row.first + row.seen].tolist()
        calls = list(self._calls(counts, outcomes, delta, t))
        ends = [self._value(role, arguments) for role, arguments in calls]
        role, arguments = calls[0]
        if role == "bounds":
            alike = [*[1] * len(counts), outcomes - len(counts)]
            least, most = np.dot(alike, np.clip(ends[: len(alike)], 0, 1))
            if least > 1 or most < 1:
                side, total = ("lower", least) if least > 1 else ("upper", most)
                cause = (
                    f"leaves no distribution: for the counts {counts}, "
                    f"the {side} ends of all {outcomes} outcomes add up to {total:.6g}"
                )
                return self._fault(role, arguments, cause)
        role, arguments = next((call for call in calls if call[0] in self._users), calls[0])
        return self._fault(role, arguments, "gives a set in Python, but none compiled", _INTEGERS)

    def _calls(
        self, counts: list[int], outcomes: int, delta: float, t: int
    ) -> Iterator[tuple[str, dict[str, float]]]:
        known = {
            "n": sum(counts),
            "outcomes": outcomes,
            "seen": len(counts),
            "delta": delta,
            "t": t,
        }
        for role in self._functions:
            names = (*_PARAMETERS[role], "t")[: self._counts[role]]
            for count in [*counts, 0] if role == "bounds" else [0]:
                yield role, {name: known.get(name, count) for name in names}

    def _value(self, role: str, arguments: dict[str, float]) -> Any:
        try:
            with np.errstate(all="ignore"):
                value = self._functions[role](*arguments.values())
        except Exception as fault:
            raise self._fault(role, arguments, f"raises {fault!r}") from None
        ends = value if isinstance(value, tuple) else (value,)
        are_numbers = all(isinstance(end, int | float | np.number) for end in ends)
        if role != "bounds":
            if not (are_numbers and value is ends[0] and value >= 0):
                raise self._fault(role, arguments, f"is {value}, and must be a number from 0 up")
        elif not are_numbers or len(ends) != 2 or any(map(math.isnan, ends)):
            raise self._fault(role, arguments, f"is {value}, and must be two numbers (low, high)")
        elif max(ends[0], 0) > min(ends[1], 1):
            raise self._fault(role, arguments, f"is {value}, which holds no probability")
        return value

    def _compiled_value(self, role: str, arguments: dict[str, float]) -> Any:
        function = plain_function(self._functions[role])
        hint = "a set's function may use numbers, `math`, NumPy, and other such functions"
        with short_compile_errors(function.__name__, function.__code__, hint):
            return self._compiled[role](*arguments.values())

    def _fault(
        self, role: str, arguments: dict[str, float], cause: str, hint: str | None = None
    ) -> RmlangError:
        function = plain_function(self._functions[role])
        call = ", ".join(f"{name}={value:.12g}" for name, value in arguments.items())
        message = f"{function.__name__}({call}) {cause}"
        return error("bad-set", message, definition_span(function), hint=hint)


def _without_exceptions(bound_row: "BoundRow") -> "BoundRow":
    """The same function, except that it returns False where it would raise.

    numba would print an exception from a callback, and go on. `fault` finds it again.
    """
    inner = inlined(bound_row)

    def guarded(
        row: Record, cells: Records, outcomes: int, delta: float, t: int, scale: float
    ) -> bool:
        try:
            return inner(row, cells, outcomes, delta, t, scale)
        except Exception:
            return False

    return guarded
