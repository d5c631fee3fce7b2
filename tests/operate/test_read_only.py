"""A dashboard or an analyst may have the state folder mounted read-only, at another path."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.projects import require
from webmend.crawl.run import crawl
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Run


def read_only(project, *arguments):
    # Root may write anywhere, unless it gives that right up.
    humbly = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    require(not humbly or shutil.which("setpriv"), "as root, needs util-linux's setpriv")
    subprocess.run(["chmod", "-R", "a-w", project.state], check=True)
    command = [*humbly, sys.executable, "-m", "webmend", *arguments]
    result = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    subprocess.run(["chmod", "-R", "u+w", project.state], check=True)
    return result


@pytest.mark.slow
def test_status_export_and_sql_need_to_write_nothing(staged):
    project = staged("in_review").project
    assert read_only(project, "tidy").returncode == 2
    [site] = json.loads(read_only(project, "status", "--json").stdout)["sites"]
    assert (site["health"], site["cases"]) == ("unhealthy", ["shop-product-1 (in_review)"])
    assert read_only(project, "sql", "SELECT count(*) AS n FROM runs").stdout.split() == ["n", "2"]
    judged = read_only(project, "export", "shop")
    assert len(judged.stdout.splitlines()) == 36

    crawl(project, "shop")  # As under `scrapy crawl`, this run has no verdict yet.
    [site] = json.loads(read_only(project, "status", "--json").stdout)["sites"]
    assert site["health"] == "unknown"
    behind = read_only(project, "export", "shop")
    assert behind.stdout == judged.stdout and "later runs wait" in behind.stderr


def test_a_read_without_a_lock_is_refused_if_a_compaction_crossed_it(staged):
    segments = Ledger(staged("broken").project.state).segments
    with pytest.raises(UsageError, match="being compacted"), segments.unchanged():
        segments.merge(Run, segments.of(Run))
