"""How long `webmend --help` takes, against a bare `python -c "import typer"`.

python benchmarks/startup.py
"""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

BARE = [sys.executable, "-c", "import typer"]
HELP = [Path(sys.executable).with_name("webmend"), "--help"]


def seconds(command):
    began = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


if __name__ == "__main__":
    ratio = median(seconds(HELP) / seconds(BARE) for _ in range(15))
    print(f"webmend --help takes {ratio:.1f} times as long as importing typer")
