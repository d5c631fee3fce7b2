"""Write a project with its state as this release does, for later releases to open.

python -m tests.releases.make_sample tests/releases/format-N.tar.xz
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from tests.support.stages import STAGES, Staged
from webmend.demo.shop import Shop
from webmend.history.retention import tidy
from webmend.project import Project


def anonymous(member):
    if any(part in member.name for part in ("/hooks", "/logs", "__pycache__")):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(archive):
    with tempfile.TemporaryDirectory() as folder, Shop() as shop:
        staged = Staged(Project(Path(folder) / "project"), shop)
        for stage in ("healthy", "broken", "in_review"):
            STAGES[stage](staged)
            shop.design = "new"
        tidy(staged.project)
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(staged.root, "project", filter=anonymous)


if __name__ == "__main__":
    main(sys.argv[1])
