"""The plots in an experiment's folder. matplotlib is imported only if there is one to draw."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rmlang.experiments.curves import Curves
from rmlang.experiments.folder import PLOT_FORMATS


def save_missing_plots(curves: Curves, folder: Path) -> None:
    """Draws the default plots that the folder lacks, and for several models the pooled ones too."""
    for each in [curves, curves.pooled()] if curves.record.models else [curves]:
        for kind in curves.record.default_plots:
            paths = plot_paths(each, folder, kind, PLOT_FORMATS)
            if missing := [path for path in paths if not path.exists()]:
                save_plot(each, kind, missing)


def plot_paths(curves: Curves, folder: Path, kind: str, formats: Sequence[str]) -> list[Path]:
    name = f"{kind}-pooled" if curves.is_pooled and kind != "policy" else kind
    return [folder / f"{name}.{form}" for form in formats]


def save_plot(curves: Curves, kind: str, paths: Sequence[Path], **options: Any) -> None:
    """Draws one plot, and saves it to each path in the format that the path's suffix names."""
    from rmlang.viz import plots

    figure = plots.plot(curves, kind, **options)
    for path in paths:
        plots.save(figure, path)
