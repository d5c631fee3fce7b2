"""Read the URLs that a sitemap lists."""

from urllib.parse import urljoin

from scrapy.utils.gz import gunzip
from scrapy.utils.sitemap import Sitemap, sitemap_urls_from_robots

from webmend.page import Page

MAX_BYTES = 50 * 2**20  # the protocol's own limit


def listed_in(page: Page) -> tuple[list[str], list[str]]:
    """Return the listed sitemaps and pages. Raise ValueError if the page is not a sitemap."""
    if page.url.endswith("/robots.txt"):
        return list(sitemap_urls_from_robots(page.body, page.url)), []
    try:
        is_packed = page.body.startswith(b"\x1f\x8b")
        sitemap = Sitemap(gunzip(page.body, max_size=MAX_BYTES) if is_packed else page.body)
        urls = [urljoin(page.url, entry["loc"]) for entry in sitemap]
    except Exception as error:
        raise ValueError(f"it cannot be read as a sitemap: {error}") from None
    if sitemap.type not in ("sitemapindex", "urlset"):
        raise ValueError("it is not a sitemap")
    return (urls, []) if sitemap.type == "sitemapindex" else ([], urls)
