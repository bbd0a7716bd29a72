"""The lock that lets one command at a time write to an experiment's folder."""

import errno
from contextlib import AbstractContextManager
from pathlib import Path

from rmlang.diagnostics import error

LOCK = ".rmlang.lock"  # The system drops this lock when its process dies.
BUSY = ".rmlang.busy"  # This file stands in where there are no locks, and a kill leaves it behind.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def acquire_lock(folder: Path) -> AbstractContextManager[object]:
    """Takes the lock at once, or raises. Leaving the returned context releases it."""
    from filelock import FileLock, SoftFileLock, Timeout

    hint = "let it finish, or stop it"
    try:
        try:
            return FileLock(folder / LOCK, 0, fallback_to_soft=False).acquire()
        except OSError as fault:
            if fault.errno not in _NO_LOCKS:
                raise
            hint += f"; if it was killed, delete {folder / BUSY}"
            return SoftFileLock(folder / BUSY, 0).acquire()
    except Timeout:
        raise error("folder-busy", f"another command is writing to {folder}", hint=hint) from None
