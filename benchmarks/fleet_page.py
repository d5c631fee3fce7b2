"""The rows of the fleet's page, for 200 scheduled sites with 20 crawls each, a tenth broken.

python benchmarks/fleet_page.py
"""

import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from webmend.history.cases import Alarm, Cases
from webmend.history.ledger import Ledger
from webmend.history.tables import Health, Row, Run, now
from webmend.operate.fleet import fleet
from webmend.project import Project

SITES, CRAWLS, TARGET = 200, 20, 1.0
SITE_FILE = """start_urls: [https://{}.example/]
schedule: "0 6 * * *"
families:
  product: {{match: ^/p/}}
  listing: {{match: ^/}}
"""
ALARM = Alarm(family="product", target="price", rule="missing", detail="is missing", version=1)


def build(project: Project) -> None:
    (project.root / "spiders").mkdir()
    sites = [f"site{number}" for number in range(SITES)]
    broken = sites[::10]
    for site in sites:
        project.site_path(site).write_text(SITE_FILE.format(site))
    for day in range(CRAWLS):
        rows: list[Row] = []
        for site in sites:
            run, started = f"{site}-{day}", now() - timedelta(days=CRAWLS - day)
            alarms = [ALARM.model_dump()] if site in broken and day > CRAWLS - 4 else []
            counts = {"pages": 50, "quarantined" if alarms else "records": 50}
            rows.append(Run(run=run, site=site, started=started, state="complete", **counts))
            well = not alarms
            rows.append(Health(run=run, site=site, healthy=well, baseline=well, alarms=alarms))
        Ledger(project.state).add(*rows)
    for site in broken:
        Cases(project.state).open("selectors", site, "product", str(ALARM), alarms=[ALARM])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        build(project := Project(Path(folder)))
        seconds = []
        for _ in range(5):
            began = time.perf_counter()
            found = fleet(project)
            seconds.append(time.perf_counter() - began)
    print(f"{len(found)} sites: {seconds[0]:.2f} s at first, and {min(seconds):.2f} s at best")
    sys.exit(seconds[0] > TARGET)
