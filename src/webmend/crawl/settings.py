"""These are Scrapy's settings for webmend's own crawls. A project's scrapy.cfg points here."""

from importlib.metadata import version

BOT_NAME = "webmend"
USER_AGENT = f"webmend/{version('webmend')}"
SPIDER_LOADER_CLASS = "webmend.crawl.spider.SiteLoader"
LOG_LEVEL = "INFO"
FEED_EXPORT_ENCODING = "utf-8"

DOWNLOAD_VERIFY_CERTIFICATES = True
DOWNLOAD_WARNSIZE = 0
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
METAREFRESH_MAXDELAY = 10
DEFAULT_REQUEST_HEADERS = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
EXTENSIONS_BASE = {
    "scrapy.extensions.closespider.CloseSpider": 0,
    "scrapy.extensions.feedexport.FeedExporter": 0,
}
