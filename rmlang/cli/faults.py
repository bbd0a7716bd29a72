"""How an experiment's faults reach the terminal."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import click

from rmlang.diagnostics import BAD_OPTION, RmlangError


class Misuse(click.ClickException):
    """Wrong usage, shown in one line."""

    exit_code = 2


@contextmanager
def misuse_as_usage_error() -> Iterator[None]:
    """The API's checks of options become one line and exit status 2."""
    try:
        yield
    except RmlangError as fault:
        if fault.diagnostics[0].code == BAD_OPTION:
            raise Misuse(fault.diagnostics[0].message) from None
        raise


@contextmanager
def users_own_traceback() -> Iterator[None]:
    """An exception from a user's learner is shown from the user's first frame on."""
    try:
        yield
    except (RmlangError, click.ClickException):
        raise
    except Exception as fault:
        from rmlang.learners.compiling.user_code import is_users_file

        frame = fault.__traceback__
        while frame and not is_users_file(frame.tb_frame.f_code.co_filename):
            frame = frame.tb_next
        if frame is None and not isinstance(fault, SyntaxError):
            raise
        traceback.print_exception(type(fault), fault, frame)
        sys.exit(1)
