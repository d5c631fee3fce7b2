"""`make test-lowest` runs these on the oldest dependencies too."""

import pkgutil
from importlib import import_module

import pytest
import scrapy

import webmend
from tests.support.crawling import fetch, project_for, shop
from webmend.crawl.run import crawl
from webmend.errors import UsageError


@pytest.mark.slow
def test_every_module_finds_the_names_that_it_imports(monkeypatch):
    monkeypatch.setenv("WEBMEND_BROKER", "redis://127.0.0.1:1/0")
    found = [module.name for module in pkgutil.walk_packages(webmend.__path__, "webmend.")]
    names = [name for name in found if not name.endswith("__main__")]
    assert [import_module(name).__name__ for name in names] == names


def test_a_site_file_on_an_older_scrapy_says_what_it_needs(tmp_path, serve, monkeypatch):
    monkeypatch.setattr(scrapy, "version_info", min(scrapy.version_info, (2, 18, 0)))
    project = project_for(tmp_path, site := serve(shop(1)))
    with pytest.raises(UsageError, match=r"need Scrapy 2\.19 or later"):
        crawl(project, "shop")
    with pytest.raises(UsageError, match=r"need Scrapy 2\.19 or later"):
        fetch(project, site.url)
    assert site.requests == []
