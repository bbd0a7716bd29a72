"""How far the probabilities of a world's rule, or of a machine's edge, may be off by rounding."""

SUM_TOLERANCE = 1e-9
ROUNDING = 1e-12  # a negative mass this small is 0


def rounded_rest(outcomes: int) -> float:
    """The most that rounding may leave for the `else` among so many outcomes.

    A chance is allowed two units in the last place of 1, as it may be a difference such as 1 - p.
    """
    return min(2 * outcomes * 2.0**-52, ROUNDING)


def sum_message(total: float) -> str:
    return f"the probabilities sum to {total:.12g}, not 1"


def sum_hint(total: float) -> str | None:
    if abs(total - 1) < 0.02:
        return "write fractions exactly, as in `1/3`, or let `else:` take the rest"
    return "`else: stay` takes the remaining mass" if total < 1 else None


def negative_message(mass: float) -> str:
    return f"the probability {mass:.12g} is negative"
