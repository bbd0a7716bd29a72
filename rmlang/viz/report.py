"""Results as HTML. All text is escaped, and pictures are images, in which no script can run."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

from rmlang.analysis.gain import gain_text
from rmlang.analysis.summary import summary_html
from rmlang.experiments.curves import Curves
from rmlang.experiments.folder import SPEC_COPY
from rmlang.experiments.record import ExperimentRecord
from rmlang.experiments.repeat import repeat_command
from rmlang.experiments.results_table import headline, measure_name, optimum_name, results_table
from rmlang.experiments.text import assignments_text
from rmlang.tables import Table
from rmlang.viz.plots import plot, rendered

if TYPE_CHECKING:
    from rmlang.viz.model_summary import ModelSummary

_SECURITY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2127; background: #fff;
       max-width: 64rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin-bottom: 0 }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #d8dde3 }
h3 { font-size: 1rem; margin-bottom: .4rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #e6e9ed }
th { border-bottom-color: #8a939e }
pre { background: #f5f7f9; padding: .8rem 1rem; border-radius: 6px; font-size: .85rem;
      line-height: 1.4; overflow-x: auto }
pre.command { white-space: pre-wrap }
.pictures { display: flex; flex-wrap: wrap; gap: 1.5rem; margin: 1.5rem 0; align-items: start }
figure { margin: 0; max-width: 100% }
img { max-width: 100% }
figcaption, .note { color: #56606b; font-size: .9rem }
.warning { border-left: 4px solid #e69f00; background: #fff8e8; white-space: pre-wrap }
"""
_CAPTIONS = {
    "regret": "Regret, t·g* minus the reward so far",
    "gap_regret": "Gap regret, the sum of V*(s) − Q*(s, a) over the actions taken so far",
    "gain": "Empirical gain, the reward so far divided by t",
    "policy_value": "The exact gain of each learner's greedy policy",
    "sweep": "The {measure} at the last step",
}
_EPISODIC_CAPTIONS = _CAPTIONS | {
    "regret": "Regret, the optimal value minus the return, summed over the episodes so far",
    "regret_per_episode": "Regret, divided by the episodes so far",
    "gain": "The reward so far divided by t",
    "policy_value": "The exact value of each learner's greedy policy",
}
_COLUMNS_EXPLAINED = {
    "95%": "95% is half of the Student-t interval of the mean {measure}.",
    "median": "The median and the worst run's {measure} are shown since the runs are uneven.",
    "regret/episode": "Regret/episode is the regret divided by the episodes begun.",
    "gap regret": "Gap regret adds up the optimal Bellman gaps of the actions taken.",
    "policy value": "Policy value is the exact value of the greedy policy at the last step.",
    "seconds, all runs": "Seconds are the wall time of all of an algorithm's runs.",
}


def results_html(curves: Curves) -> str:
    """The table and the default plots, for a notebook."""
    title = f"<p><b>{escape(headline(curves))}</b></p>"
    return f"<div>{title}{_table(results_table(curves))}{''.join(_plots(curves).values())}</div>"


def report_html(curves: Curves, model: "ModelSummary") -> str:
    """The whole page that `rmlang report` writes."""
    record = curves.record
    first, table = record.model_of(record.settings[0]), results_table(curves)
    params = assignments_text(record.settings[0].spec_params)
    shown = ", ".join(filter(None, [first.name, params]))
    notes = " ".join(text for name, text in _COLUMNS_EXPLAINED.items() if name in table.header)
    drawings = {caption: _image(svg.encode(), caption) for caption, svg in model.drawings.items()}
    body = [
        _tag("h1", record.title),
        _tag("p", headline(curves).removeprefix(record.title)[2:], "note"),
        *(_tag("pre", warning, "warning") for warning in record.warnings),
        _tag("h2", "Results"),
        _table(table),
        _tag("p", _with_measure(f"Means over the runs. {notes}", record), "note"),
        _pictures(_plots(curves)),
        _tag("h2", "Model"),
        _settings_table(record) if record.axes or not model.summary else "",
        _tag("h3", f"With {shown}") if shown and model.summary else "",
        _scrolling(summary_html(model.summary)) if model.summary else "",
        _pictures(drawings),
        *(_tag("p", note, "note") for note in model.notes),
        _tag("h2", "Spec") if first.sources else "",
        *(_tag("h3", source.name) + _tag("pre", source.text) for source in first.sources),
        _tag("h2", "How to repeat it"),
        *_repetition(record),
    ]
    head = [
        '<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_SECURITY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        _tag("title", record.title),
        f"<style>{_STYLE}</style>",
    ]
    page = ["<!doctype html>", '<html lang="en">', "<head>", *head, "</head>", "<body>", *body]
    return "\n".join([*filter(None, page), "</body>", "</html>", ""])


def _repetition(record: ExperimentRecord) -> Iterable[str]:
    command = repeat_command(record)
    if command:
        place = f"Run this in the experiment's folder, or save the files above under {SPEC_COPY}/."
        yield _tag("p", place) + _tag("pre", command, "command")
    else:
        options = ", ".join(f"{name}={value}" for name, value in record.options._asdict().items())
        names = [algorithm.origin for algorithm in record.algorithms]
        if record.models:
            what, where = "models", f"Those that are specs have copies in {SPEC_COPY}/."
            yield _tag("p", f"List the models above in their order. {where} Then call:")
        else:
            what = "model"
            yield _tag("p", "This was put together in Python. Build it again, and call:")
        if record.swept:
            values = {n: [s.params[n] for s in record.settings] for n in record.swept}
            sweep = {n: list({repr(v): v for v in each}.values()) for n, each in values.items()}
            options += f", sweep={sweep}"
        if record.is_episodic and record.models and len(record.objectives) == 1:
            options += f", objective={record.objectives[0]!r}"
        yield _tag("pre", f"rmlang.learn({what}, {names}, {options})", "command")
    for algorithm in record.algorithms:
        if algorithm.code_digest:
            yield _tag("p", f"{algorithm.name} is not part of rmlang: it needs {algorithm.origin}.")
    versions = ", ".join(f"{name} {version}" for name, version in record.versions.items())
    yield _tag("p", f"Made with {versions}.", "note")


def _settings_table(record: ExperimentRecord) -> str:
    header = ["params", optimum_name(record), "connectivity"]
    header += ["observations", "actions", "machine states", "product states"]
    rows = [
        [assignments_text(s.params) or "none", gain_text(s.optimal_value), s.connectivity or ""]
        + [f"{n:,}" for n in (s.observations, s.actions, s.machine_states, s.product_states)]
        for s in record.settings
    ]
    if record.models:
        names = [record.model_of(setting).name for setting in record.settings]
        rows = [[name, *row] for name, row in zip(names, rows, strict=True)]
        return _table(Table(["model", *header], rows, "llrlrrrr"))
    return _table(Table(header, rows, "lrlrrrr"))


def _plots(curves: Curves) -> dict[str, str]:
    captions = _EPISODIC_CAPTIONS if curves.record.is_episodic else _CAPTIONS
    images = {}
    for kind in curves.record.default_plots:
        caption = _with_measure(captions[kind], curves.record)
        images[caption] = _image(rendered(plot(curves, kind), "svg"), caption)
    return images


def _with_measure(text: str, record: ExperimentRecord) -> str:
    return text.format(measure=measure_name(record.main_measure))


def _pictures(images: dict[str, str]) -> str:
    figures = (f"<figure>{img}{_tag('figcaption', text)}</figure>" for text, img in images.items())
    return f'<div class="pictures">{"".join(figures)}</div>'


def _image(svg: bytes, description: str) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return f'<img alt="{escape(description)}" src="{source}">'


def _table(table: Table) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        sides = ({"l": "left", "r": "right"}[side] for side in table.align)
        pairs = zip(sides, cells, strict=True)
        row = "".join(f'<{tag} style="text-align:{s}">{escape(c)}</{tag}>' for s, c in pairs)
        return f"<tr>{row}</tr>"

    lines = "\n".join([line("th", table.header), *(line("td", row) for row in table.rows)])
    return _scrolling(f"<table>\n{lines}\n</table>")


def _scrolling(table: str) -> str:
    return f'<div style="overflow-x:auto">{table}</div>'


def _tag(name: str, text: str, style: str | None = None) -> str:
    opening = f'{name} class="{style}"' if style else name
    return f"<{opening}>{escape(text)}</{name}>"
