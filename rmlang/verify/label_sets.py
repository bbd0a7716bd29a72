"""Label sets that a program gives to a machine."""

from typing import Any

from rmlang.model.given_labels import label_set
from rmlang.verify.stepping import Stepper


class LabelReader:
    """Reads label sets as `label_set` does, and refuses a name that the machine does not know."""

    def __init__(self, stepper: Stepper) -> None:
        self._stepper, self._known = stepper, frozenset(stepper.machine.labels)

    def read(self, given: Any) -> frozenset[str]:
        labels = label_set(given)
        # A dict's false keys count too, or a mistyped one would pass until it first holds.
        names = given.keys() if hasattr(given, "items") else labels
        if not self._known.issuperset(names):
            self._stepper.require_allowed(frozenset(names) - self._known)
        return labels
