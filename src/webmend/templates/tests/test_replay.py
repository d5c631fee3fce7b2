import subprocess
import sys
from pathlib import Path


def test_every_selector_version_reads_its_fixtures() -> None:
    command = [sys.executable, "-m", "webmend", "replay"]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
