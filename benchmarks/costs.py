"""What a whole process costs, for the benchmarks that compare commands."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak of the largest process


def run_python(folder: Path, *arguments: str, status: int = 0) -> Cost:
    """Run Python in a folder, which keeps its output as `out` and its errors as `log`."""
    began = time.perf_counter()
    with (folder / "out").open("w") as out, (folder / "log").open("w") as log:
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=out, stderr=log)
        _, ending, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if os.waitstatus_to_exitcode(ending) != status:
        said = "".join((folder / name).read_text() for name in ("out", "log"))
        sys.exit(f"python {' '.join(arguments)} ended wrongly:\n{said}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
