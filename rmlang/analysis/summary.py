"""A model's figures as data, and as lines to read."""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import numpy as np

from rmlang.analysis.connectivity import Connectivity
from rmlang.analysis.diameters import Diameters
from rmlang.analysis.gain import gain_text
from rmlang.ir.objective import Objective
from rmlang.model.task import Task

Absence: TypeAlias = Literal[
    "traps", "several_classes", "slow", "not_asked", "imprecise", "other_objective"
]
Summary: TypeAlias = dict[str, Any]

_EXTENT: dict[str, Any] = {"min": np.nanmin, "mean": np.nanmean, "max": np.nanmax}
_CONNECTIVITY = {
    "communicating": "every state can reach every other",
    "one_way": "some states cannot be returned to, at no loss of gain",
    "traps": "a run can get stuck, so `learn` refuses it and shows how",
}
_ABSENCE = {
    "traps": "undefined, as the product has traps",
    "several_classes": "undefined, as the product has several closed classes",
    "slow": "left out, as they would not be quick; --diameters computes them",
    "not_asked": "left out",
    "imprecise": "left out, as some hitting times are too long to be computed exactly",
}


def summarise(
    task: Task,
    objective: Objective,
    value: float,
    long_run: tuple[float, Connectivity] | None,
    diameters: Diameters | Absence,
) -> Summary:
    """A model's figures by name. `long_run` is the gain and the connectivity, if asked for."""
    gain, connectivity = long_run or (None, None)
    found = None if isinstance(diameters, str) else diameters
    return {
        "world": task.world.name,
        "machine": task.machine.name,
        "observations": task.world.observation_count,
        "actions": len(task.world.actions),
        "machine_states": len(task.machine.states),
        "final_states": len(task.machine.finals),
        "product_states": len(task.product.states),
        "transitions": len(task.product.successor),
        "objective": str(objective),
        "value": value,
        "connectivity": connectivity,
        "gain": gain,
        "diameter": found and found.product,
        "world_diameter": found and found.world,
        "restricted_diameters": found and _extent(found.restricted),
        "local_diameters": found and _extent(found.local),
        "c_M": found and found.c_m,
        "c_M_prime": found and found.c_m_prime,
        "reward_range": found and found.reward_range,
        "bounds": found and dict(found.bounds),
        "local_bounds": found and dict(found.local_bounds),
        "lower_bound": found and found.lower_bound,
        "diameters_absent": None if found else diameters,
    }


def _extent(values: Any) -> dict[str, float]:
    return {name: float(statistic(values)) for name, statistic in _EXTENT.items()}


def summary_rows(summary: Summary) -> Iterator[tuple[str, str, str]]:
    """A name, a figure and a remark. A row with no figure and no remark is a heading."""
    yield f"{summary['world']} × {summary['machine']}", "", ""
    finals = summary["final_states"]
    yield "observations", f"{summary['observations']:,}", "O"
    yield "actions", f"{summary['actions']:,}", "A"
    besides = f", besides {finals:,} final" if finals else ""
    yield "machine states", f"{summary['machine_states']:,}", f"Q{besides}"
    everything = summary["observations"] * summary["machine_states"]
    yield "product states", f"{summary['product_states']:,}", f"reachable, of {everything:,}"
    if summary["objective"] != "average":
        yield "objective", summary["objective"], "the sum of one episode's rewards"
        yield "optimal value", gain_text(summary["value"]), "expected, from the start"
        if summary["gain"] is None:
            return
        yield "Under average reward", "", ""
    yield "connectivity", summary["connectivity"], _CONNECTIVITY[summary["connectivity"]]
    yield "optimal gain", gain_text(summary["gain"]), "reward a step, from the start"
    if summary["diameters_absent"]:
        yield "diameters", "-", absence_note(summary)
        return
    yield "Diameters", "", ""
    if summary["world_diameter"] is None:
        yield "world", "-", "D is undefined, as the world alone cannot return to all it visits"
    else:
        yield "world", _figure(summary["world_diameter"]), "D"
    yield "product", _figure(summary["diameter"]), "D_cp"
    for name, remark in ("restricted", "D_s"), ("local", "among the successors of a state"):
        least, mean, most = (_figure(summary[f"{name}_diameters"][key]) for key in _EXTENT)
        yield name, most, f"{remark}: the largest; mean {mean}, least {least}"
    yield "c_M", _figure(summary["c_M"]), "Σ_o max_q D_s²"
    yield "c'_M", _figure(summary["c_M_prime"]), "Σ_o,a K max_q D_s²"
    yield "Regret bounds, as multiples of √T", "", ""
    formulas = {"l1": "√(OA c_M)", "b": "√c'_M", "ucrl2b": "D_cp √(Q ΣK)", "ucrl2": "D_cp QO √A"}
    # With rewards from 0 to 1, the formulas are the paper's as they stand.
    factor = "" if summary["reward_range"] == 1 else "r "
    if factor:
        yield "reward range", _figure(summary["reward_range"]), "r, from the least to the most"
    for name, formula in formulas.items():
        local = summary["local_bounds"].get(name)
        remark = formula if local is None else f"{formula}; {_figure(local)} with local diameters"
        yield name, _figure(summary["bounds"][name]), factor + remark
    yield "lower bound", _figure(summary["lower_bound"]), f"{factor}√(D_cp OA)"


def absence_note(summary: Summary) -> str:
    return _ABSENCE[summary["diameters_absent"]]


def _figure(value: float) -> str:
    return f"{value:,.6g}"


def summary_text(summary: Summary) -> str:
    rows = list(summary_rows(summary))
    names, figures = (max(len(row[column]) for row in rows if row[1]) for column in (0, 1))
    lines = (
        f"  {name:<{names}}  {figure:<{figures}}  {remark}" if figure else f"\n{name}"
        for name, figure, remark in rows
    )
    return "\n".join(lines).lstrip("\n")


def summary_html(summary: Summary) -> str:
    from html import escape

    def line(name: str, figure: str, remark: str) -> str:
        if not figure:
            return f'<tr><th colspan="3" style="text-align:left">{escape(name)}</th></tr>'
        cells = (f'<td style="text-align:left">{escape(c)}</td>' for c in (name, figure, remark))
        return f"<tr>{''.join(cells)}</tr>"

    return f"<table>{''.join(line(*row) for row in summary_rows(summary))}</table>"
