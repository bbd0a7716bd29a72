"""How an exception in a user's learner reaches the terminal."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from rmlang.diagnostics import RmlangError


@contextmanager
def users_own_traceback() -> Iterator[None]:
    """Shows an exception from a user's learner, from the user's first frame on, and exits."""
    try:
        yield
    except RmlangError:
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
