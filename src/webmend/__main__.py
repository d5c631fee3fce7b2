import sys
from pathlib import Path

# `python -m` puts the current folder first, where a project's `selectors/` could hide Python's.
if Path(sys.path[0]) == Path.cwd():
    sys.path.append(sys.path.pop(0))

from webmend.cli import main

main()
