"""Names, comments and numbers as PRISM and Storm read them."""

import re
import unicodedata
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import lru_cache

_RESERVED = """
    A C E F G I P R S U W X Pmax Pmin Rmax Rmin bool ceil clock const ctmc ctmdp deadlock double
    dtmc endinit endinvariant endmodule endobservables endplayer endrewards endsystem false filter
    floor formula func global init int invariant label log logarithm lts ma max mdp min mod module
    nondeterministic observable observables of player pomdp popta pow prob probabilistic pta rate
    rewards round smg stochastic system true atLeastOneOf atMostOneOf exactlyOneOf
    minmin minmax maxmin maxmax Pminmin Pminmax Pmaxmin Pmaxmax Rminmin Rminmax Rmaxmin Rmaxmax
"""


class Names:
    """Hands out distinct identifiers, each as close to the wanted name as the syntax allows."""

    def __init__(self) -> None:
        self._taken = dict.fromkeys(_RESERVED.split(), 1)

    def claim(self, wanted: str) -> str:
        letters = (c for c in unicodedata.normalize("NFKD", wanted) if not unicodedata.combining(c))
        stem = "".join(c if c.isascii() else _spelt(c) for c in letters)
        stem = re.sub(r"\W+", "_", stem).strip("_")
        # Storm ends a command at `endmodule`, even in a longer word.
        stem = stem.replace("endmodule", "end_module")
        name = stem = stem if stem[:1].isalpha() else f"n{stem}"
        while name in self._taken:
            self._taken[stem] += 1
            name = f"{stem}_{self._taken[stem]}"
        self._taken[name] = 1
        return name


def _spelt(character: str) -> str:
    kind, _, letter = unicodedata.name(character, "").rpartition(" ")
    return letter.lower() if kind.startswith("GREEK") else f"u{ord(character):04x}"


def comment(text: str) -> str:
    """The text as a comment of one line, whatever is in it."""
    return "// " + "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def number(value: float) -> str:
    """A number to 15 digits, without the noise of binary arithmetic. Integers have 32 bits."""
    text = f"{value + 0.0:.15g}"
    return f"{text}.0" if abs(value) >= 2**31 and text.lstrip("-").isdigit() else text


@lru_cache(maxsize=1024)
def distribution(masses: tuple[float, ...]) -> tuple[str, ...]:
    """Probabilities whose sum, read as exact numbers, is exactly 1."""
    texts = [number(mass) for mass in masses]
    if any(len(text) > 12 for text in texts) and (fractions := _as_fractions(masses)):
        return tuple(map(str, fractions))
    with localcontext(prec=400):
        if missing := 1 - sum(map(Decimal, texts)):
            largest = masses.index(max(masses))
            texts[largest] = f"{(Decimal(texts[largest]) + missing).normalize():f}"
    return tuple(texts)


def _as_fractions(masses: tuple[float, ...]) -> list[Fraction] | None:
    exact: dict[float, Fraction] = {}
    for mass in set(masses):
        exact[mass] = Fraction(mass).limit_denominator(max(1000, len(masses)))
        if abs(exact[mass] - mass) > 1e-14 * mass:
            return None
    fractions = [exact[mass] for mass in masses]
    return fractions if sum(fractions) == 1 else None
