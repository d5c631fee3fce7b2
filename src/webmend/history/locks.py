"""Named locks live in the state folder. The system frees one when its process dies."""

import fcntl
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from webmend.errors import UsageError
from webmend.project import Project

PATIENCE = 0.5  # seconds, because `is_running` holds the lock for a moment


def lock(state: Path, name: str) -> BaseFileLock:
    """Return a reentrant lock that waits for other processes and threads."""
    (state / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(state / "locks" / f"{name}.lock", is_singleton=True)


def lock_site(project: Project, site: str) -> BaseFileLock:
    lock = _lock(project, site)
    try:
        lock.acquire(timeout=PATIENCE)
    except Timeout:
        raise UsageError(f"'{site}' is being crawled", "wait for that crawl to end") from None
    except OSError as error:
        fix = "check its permissions, or set WEBMEND_STATE"
        raise UsageError(f"cannot be written: {error.strerror}", fix, project.state) from None
    return lock


def is_running(project: Project, site: str) -> bool:
    try:  # The file is opened for reading, so that this works on a read-only state too.
        with Path(_lock(project, site).lock_file).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def _lock(project: Project, site: str) -> BaseFileLock:
    return FileLock(project.state / "locks" / f"crawl-{site}.lock", thread_local=False)
