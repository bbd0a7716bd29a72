"""`rmlang check`"""

import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from rmlang.cli.options import json_option, loading_options
from rmlang.cli.printing import show_diagnostics, show_json
from rmlang.diagnostics import Diagnostic, counted

if TYPE_CHECKING:
    from rmlang.verify.checking import Verdict


@click.command("check")
@click.argument("specs", metavar="SPEC...", nargs=-1, required=True)
@loading_options
@json_option
def command(specs: tuple[str, ...], loading: dict[str, Any], as_json: bool) -> None:
    """Find mistakes in specs, and run their tests."""
    from rmlang.api.spec import check_file

    # Specs that share a world, or a file's machines, would repeat what is said about it.
    found: dict[Diagnostic, None] = {}
    results = []
    for spec in specs:
        for verdict in check_file(spec, **loading):
            new = [diagnostic for diagnostic in verdict.diagnostics if diagnostic not in found]
            found |= dict.fromkeys(new)
            results.append(_result(spec, verdict))
            if not as_json:
                show_diagnostics(new)
                click.echo(_summary(results[-1]))
    ok = all(result["ok"] for result in results)
    if as_json:
        diagnostics = [diagnostic.as_json() for diagnostic in found]
        show_json({"ok": ok, "diagnostics": diagnostics, "specs": results})
    if not ok:
        sys.exit(1)


def _result(spec: str, verdict: "Verdict") -> dict[str, Any]:
    counts = Counter(diagnostic.severity for diagnostic in verdict.diagnostics)
    return {
        "spec": spec,
        "world": verdict.world,
        "machine": verdict.machine,
        "ok": not counts["error"],
        "errors": counts["error"],
        "warnings": counts["warning"],
        "tests": [{"name": test.name, "status": test.status} for test in verdict.tests],
    }


def _summary(result: dict[str, Any]) -> str:
    """Such as `river.rm (Patrol in River): ok, 1 warning, 2 tests passed`."""
    subject = " in ".join(name for name in (result["machine"], result["world"]) if name)
    parts = ["ok" if result["ok"] else counted(result["errors"], "error")]
    if result["warnings"]:
        parts.append(counted(result["warnings"], "warning"))
    for status, count in sorted(Counter(test["status"] for test in result["tests"]).items()):
        parts.append(f"{counted(count, 'test')} {status}")
    name = click.format_filename(result["spec"])
    return f"{name}{f' ({subject})' if subject else ''}: {', '.join(parts)}"
