"""The command line: arguments, printing and exit statuses."""

import atexit
import gc
import io
import os
import sys
import threading
from importlib import import_module
from typing import Any, NoReturn

import click

from rmlang.diagnostics import BAD_OPTION, RmlangError
from rmlang.version import __version__

# Each is the `command` of the module `rmlang.cli.<name>_command`, loaded only when it is used.
_COMMANDS = (
    "new", "specs", "check", "compile", "learn", "learners", "table", "plot", "report",
    "draw", "simulate", "expand", "diff", "import", "export", "precompile",
)  # fmt: skip
_MISUSE, _INTERRUPTED = 2, 130  # exit statuses


class _Commands(click.Group):
    """Loads each command when it is used, and turns errors into messages and exit statuses."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as a process of its own."""
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                # Specs are UTF-8, so `rmlang expand a.rm > b.rm` must be, whatever the locale.
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            return super().__call__(*args, **kwargs)
        except SystemExit as ending:
            if ending.code == _INTERRUPTED and threading.active_count() > 1:
                # Our files are closed, and Python would wait for a kernel to finish compiling.
                os._exit(_INTERRUPTED)
            raise

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"rmlang.cli.{cmd_name}_command").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        from rmlang.cli.printing import show_diagnostics

        # Searching what imports create for garbage, as they run and again at exit, finds none,
        # and takes a tenth of a short command's time.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except RmlangError as fault:
            if fault.diagnostics[0].code == BAD_OPTION:
                _fail(_MISUSE, fault.diagnostics[0].message)
            show_diagnostics(fault.diagnostics)
            sys.exit(_fault_status(ctx))
        except click.BadParameter as misuse:
            _fail(_MISUSE, misuse.format_message())  # click would print the usage too
        except (KeyboardInterrupt, RuntimeError) as fault:
            # Python 3.11 wraps a Ctrl-C that comes while an import is making a class.
            if KeyboardInterrupt not in (type(fault), type(fault.__cause__)):
                raise
            advice = fault.args if isinstance(fault, KeyboardInterrupt) else ()
            click.echo(" ".join(["\nInterrupted.", *advice]), err=True)
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except OSError as fault:
            # Files name their own faults, so this is the terminal, or what it is redirected to.
            sys.stdout = None
            _fail(_fault_status(ctx), f"cannot write the output: {fault.strerror}")
        except MemoryError:
            _fail(_fault_status(ctx), "the model needs more memory than is free")


def _fault_status(context: click.Context) -> int:
    """The exit status of a faulty input. `diff` keeps 1 for machines that differ."""
    return _MISUSE if context.invoked_subcommand == "diff" else 1


def _fail(status: int, message: str) -> NoReturn:
    click.echo(f"Error: {message}", err=True)
    sys.exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="rmlang")
def main() -> None:
    """Write a reward machine and its world, check it, solve it, learn on it and draw it."""
