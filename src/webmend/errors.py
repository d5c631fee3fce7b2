"""`UsageError` is the one error that users are meant to see."""

from pathlib import Path


class UsageError(Exception):
    """The usage or configuration is wrong. Commands print this without a traceback and exit 2."""

    def __init__(
        self, problem: str, fix: str = "", file: Path | None = None, line: int | None = None
    ) -> None:
        super().__init__(problem, fix, file, line)
        self.problem, self.fix, self.file, self.line = problem, fix, file, line
        self.others: list[UsageError] = []  # further faults of the same file, for `doctor`

    @classmethod
    def of(cls, error: "UsageError | OSError") -> "UsageError":
        """Convert an error if it is the system's, such as a full disk or a read-only file."""
        if isinstance(error, UsageError):
            return error
        name = error.filename2 or error.filename
        fix = "check the path, its permissions and the disk's free space"
        return cls(error.strerror or str(error), fix, Path(str(name)) if name else None)

    @property
    def located(self) -> str:
        """Return the problem, preceded by its file and line."""
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.problem}" if place else self.problem

    def __str__(self) -> str:
        return f"{self.located}\n  Fix: {self.fix}" if self.fix else self.located
