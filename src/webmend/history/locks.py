"""Named locks in the state folder. The system frees one when its process dies."""

from pathlib import Path

from filelock import BaseFileLock, FileLock


def lock(state: Path, name: str) -> BaseFileLock:
    """Waits for other processes and threads, and can be entered again by its holder."""
    (state / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(state / "locks" / f"{name}.lock", is_singleton=True)
