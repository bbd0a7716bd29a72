"""What a policy is to maximise."""

from typing import Literal, TypeAlias, get_args

from attrs import field, frozen

from rmlang.diagnostics import Span, did_you_mean, error

Kind: TypeAlias = Literal["average", "discounted", "total"]


@frozen
class Objective:
    """The long-run reward a step, or the discounted or plain sum of an episode's rewards.

    Objectives that differ only in where they are stated are equal.
    """

    kind: Kind = "average"
    discount: float = field(default=1.0, converter=float)  # 1 unless the kind is `discounted`
    span: Span | None = field(default=None, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        message, hint = None, None
        if self.kind not in get_args(Kind):
            message = f"an objective is `average`, `discounted` or `total`, and not `{self.kind}`"
            hint = did_you_mean(self.kind, get_args(Kind))
        elif self.kind == "discounted" and not 0 <= self.discount < 1:
            message = f"a discount is at least 0 and less than 1, and not {self.discount:.16g}"
            hint = "`objective total` does not discount" if self.discount == 1 else None
        elif self.kind != "discounted" and self.discount != 1:
            message = f"the objective `{self.kind}` takes no discount"
        if message:
            raise error("bad-objective", message, self.span, hint=hint)

    def __str__(self) -> str:
        if self.kind != "discounted":
            return self.kind
        return f"discounted {self.discount + 0.0!r}".removesuffix(".0")


AVERAGE = Objective("average")
TOTAL = Objective("total")
