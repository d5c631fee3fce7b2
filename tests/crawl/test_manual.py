import re
from pathlib import Path

import pytest

from tests.support.projects import write
from webmend.crawl.retrieval.plan import RetrievalPlan

MANUAL = (Path(__file__).parents[2] / "docs/crawling.md").read_text()
SITE = "start_urls: [https://shop.example/]\nfamilies: {product: {match: ^/p/}}\n"


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", MANUAL, re.S))
def test_the_manuals_files_load(tmp_path, monkeypatch, example):
    for name in re.findall(r"\$\{(\w+)\}", example):
        monkeypatch.setenv(name, "http://proxy.example:3128")
    if example.startswith(("click", "api")):
        files = {"spiders/shop.yaml": SITE, "spiders/shop/product/v1.yaml": example}
    else:
        files = {"spiders/shop.yaml": example if "start_urls" in example else SITE + example}
    plan = RetrievalPlan.load(write(tmp_path, files), "shop")
    assert len(plan.strategies) == len(files) - 1
