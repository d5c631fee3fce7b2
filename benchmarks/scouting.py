"""Six loopback shops, each scouted with no model, approved and crawled; then one kind again.

python -m benchmarks.scouting
"""

import re
import tempfile
from collections import Counter
from contextlib import closing, redirect_stdout
from io import StringIO
from pathlib import Path

from tests.support import shops
from tests.support.scouting import comparable, crawled, example, report_of, scouted
from tests.support.web import LoopbackSite
from webmend.operate.scaffold import init
from webmend.project import Project

ALL, FEW = shops.PRODUCTS, shops.PRODUCTS[:6]
SITES = [
    ("plain HTML, categories and paging", shops.plain_shop, [example()], ALL),
    ("JSON-LD, no example", shops.json_ld_shop, [], ALL),
    ("rows only", shops.rows_shop, [example("/c/chairs")], ALL),
    ("embedded app state", shops.app_state_shop, [example()], ALL),
    ("API-fed shell", shops.api_shop, [example()], ALL),
    ("client-rendered", shops.rendered_shop, [example()], FEW),
    ("client-rendered, a second site", shops.rendered_shop, [example()], FEW),
]


def measure(project: Project, name: str, pages: dict, examples: list, products: list) -> list:
    with closing(LoopbackSite(pages)) as site, redirect_stdout(StringIO()):
        case = scouted(project, site, examples, name=name)
        requests, report = len(site.requests), report_of(project, case)
        got, wanted = Counter(comparable(crawled(project, case))), Counter(comparable(products))
    source, probes = re.findall(r"come from (.*?)\. .* ran (\d+) probes", report)[0]
    right = f"{(got & wanted).total()} of {wanted.total()}"
    return [source, probes, requests, right, (got - wanted).total()]


def main() -> None:
    print("| Site | Source | Probes | Requests to scout | Records right | Wrong or twice |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        project = init(Path(folder) / "project")
        for number, (kind, shop, examples, products) in enumerate(SITES):
            cells = measure(project, f"shop{number}", shop(), examples, products)
            print("|", " | ".join(map(str, [kind, *cells])), "|", flush=True)


if __name__ == "__main__":
    main()
