"""Read the URLs that a sitemap lists."""

from dataclasses import replace
from urllib.parse import urljoin

from scrapy.utils.gz import gunzip
from scrapy.utils.sitemap import Sitemap, sitemap_urls_from_robots

from webmend.crawl.retrieval.results import MAX_SITEMAP_BYTES
from webmend.page import Page


def listed_in(page: Page) -> tuple[list[str], list[str]]:
    """Return the listed sitemaps and pages. Raise ValueError if the page is not a sitemap."""
    if page.url.endswith("/robots.txt"):
        return list(sitemap_urls_from_robots(page.body, page.url)), []
    try:
        is_packed = page.body.startswith(b"\x1f\x8b")
        body = gunzip(page.body, max_size=MAX_SITEMAP_BYTES) if is_packed else page.body
        if urls := _plain_list(replace(page, body=body)):
            return [], urls
        sitemap = Sitemap(body)
        urls = [urljoin(page.url, entry["loc"]) for entry in sitemap]
    except Exception as error:
        raise ValueError(f"it cannot be read as a sitemap: {error}") from None
    if sitemap.type not in ("sitemapindex", "urlset"):
        raise ValueError("it is not a sitemap")
    return (urls, []) if sitemap.type == "sitemapindex" else ([], urls)


def _plain_list(page: Page) -> list[str]:
    """Read a text with an address on each line. A message that only mentions one is no list."""
    if page.text.lstrip().startswith("<"):
        return []
    lines = [line for line in map(str.strip, page.text.splitlines()) if line and line[0] != "#"]
    urls = [line for line in lines if line.lower().startswith(("http://", "https://"))]
    return urls if 2 * len(urls) > len(lines) else []
