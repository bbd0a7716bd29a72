"""Print the tables of docs/performance.md. A row that is slower than it should be is also named."""

import platform
from importlib import import_module
from os import cpu_count

import click

SECTIONS = (
    "learning",
    "engine",
    "peers",
    "scaling",
    "solving",
    "objectives",
    "building",
    "startup",
    "goals",
    "wrapper",
    "environments",
)


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
def main(sections: tuple[str, ...]) -> None:
    """Measure rmlang beside its baselines: all sections, or those named."""
    print(f"{platform.machine()}, {cpu_count()} cores, Python {platform.python_version()}")
    for section in sections or SECTIONS:
        print(f"\n### {section.capitalize()}\n")
        print("| Work | rmlang | Baseline | Ratio |\n|---|---|---|---|")
        for *cells, target, met in import_module(f"benchmarks.{section}").measure():
            print("|", " | ".join(cells), "|", flush=True)
            if met is not None and not met:
                click.echo(f"Slower than it should be ({target}): {cells[0]}", err=True)


main()
