"""`rmlang learners`"""

import shutil
import textwrap
from typing import Any

import click

from rmlang.cli.faults import users_own_traceback
from rmlang.cli.options import json_option
from rmlang.cli.printing import show_json


@click.command("learners")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@json_option
def command(names: tuple[str, ...], as_json: bool) -> None:
    """List the learners with their options, sources and guarantees, or explain some of them."""
    with users_own_traceback():
        learners = _descriptions(names)
    if as_json:
        show_json(learners)
        return
    click.echo("\n\n".join(_text(learner, in_full=bool(names)) for learner in learners))
    if not names:
        click.echo(
            '\nSet options as in --algo "l1(growth=0.5)". `rmlang learners l1` explains them.'
        )


def _descriptions(names: tuple[str, ...]) -> list[dict[str, Any]]:
    from rmlang.experiments.algorithms import resolve_algorithms
    from rmlang.experiments.calls import split_call
    from rmlang.experiments.origins import plain_options
    from rmlang.learners.catalogue import BUILT_IN, guarantee
    from rmlang.learners.options import described

    found = []
    for record, algorithm in resolve_algorithms(names or [*BUILT_IN]):
        entry, parameters = BUILT_IN.get(split_call(record.origin)[0]), algorithm.parameters()
        options = {}
        for name, value in plain_options(algorithm).items():
            option = described(parameters[name]) if name in parameters else None
            meaning, values = (option.meaning, option.expected) if option else (None, None)
            options[name] = {"default": value, "meaning": meaning, "values": values}
        found.append({
            "name": record.name,
            "title": entry.title if entry else "",
            "source": entry.source if entry else None,
            "guarantee": guarantee(algorithm),
            "options": options,
        })  # fmt: skip
    return found


def _text(learner: dict[str, Any], in_full: bool) -> str:
    options = {f"{name}={each['default']!r}": each for name, each in learner["options"].items()}
    fields = {
        "source": learner["source"] or "your own",
        "guarantee": learner["guarantee"] or "none",
        "options": "" if in_full and options else ", ".join(options) or "none",
    }
    lines = [f"{click.style(learner['name'], bold=True)}  {learner['title']}".rstrip()]
    lines += [_wrapped(f"  {name + ':':<11}", text) for name, text in fields.items()]
    width = max(map(len, options), default=0)
    for default, each in options.items() if in_full else ():
        meaning = f"{each['meaning']}. It is {each['values']}." if each["meaning"] else ""
        lines.append(_wrapped(f"    {default:<{width}}  ", meaning))
    return "\n".join(lines)


def _wrapped(lead: str, text: str) -> str:
    width = max(shutil.get_terminal_size().columns, len(lead) + 20)
    wrapped = textwrap.fill(text, width, initial_indent=lead, subsequent_indent=" " * len(lead))
    return wrapped or lead.rstrip()
