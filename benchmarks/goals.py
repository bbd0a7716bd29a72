"""Goals, guards over many labels, and variables, each through a whole `rmlang check`."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import RMLANG, Row, duration, paired_seconds, process


def _collect(count: int, declaration: str = "labels") -> str:
    return f"{declaration} a[1..{count}]; goal all(eventually a[i] for i in 1..{count})"


_CHAIN = """
  labels a[0..99]; states s[0..2500]; final done
  for i in 0..2499 {
    s[i] -> s[i + 1] on a[i % 100] and not a[(i + 7) % 100]
    s[i] -> s[0] on a[(i + 7) % 100]
  }
  s[2500] -> done on any(a[0..99]) reward 1
  test "every label is needed" { never reward > 0 before a[50] }
"""

_COUNTERS = """
  exclusive labels apple, pear, door; states picking; final home
  var apples: 0..99 = 0; var pears: 0..99 = 0
  picking -> picking on apple when apples < 99 with apples' = apples + 1
  picking -> picking on pear when pears < 99 with pears' = pears + 1
  picking -> home on door when apples > 0 reward apples + 2 * pears
  test "an apple is needed" { never reward > 0 before apple }
"""

# The work, the machine's body, and the most seconds that it should take.
_CASES = (
    ("8 independent `eventually` goals (255 states)", _collect(8), 1.0),
    ("12 `eventually` goals, exclusive (4,095 states)", _collect(12, "exclusive labels"), None),
    ("A `sequence` of 300 labels", "labels a[1..300]; goal sequence(a[1..300])", None),
    ("5,001 edges over 100 labels, with a property", _CHAIN, None),
    ("Two counters (10,000 unfolded states), with a property", _COUNTERS, 2.0),
)


def measure() -> Iterator[Row]:
    imports = process(sys.executable, "-c", "import numpy, lark, click")
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder) / "machine.rm"
        for work, body, most in _CASES:
            spec.write_text(f"machine M {{ {body} }}\n", encoding="utf-8")
            ours, floor = paired_seconds(process(*RMLANG, "check", spec), imports)
            target = (f"at most {duration(most)}", ours <= most) if most else ("", None)
            baseline = f"importing numpy, lark and click: {duration(floor)}"
            yield Row(
                f"`check`: {work}", duration(ours), baseline, f"{ours / floor:.2f} ×", *target
            )
