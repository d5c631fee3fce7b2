"""These are webmend's defaults for Scrapy. A project's scrapy.cfg names this module, or its own."""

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
TWISTED_DNS_RESOLVER = "scrapy.resolver.CachingHostnameResolver"  # The default one has no IPv6.
METAREFRESH_MAXDELAY = 10
REDIRECT_MAX_TIMES = 10
DEFAULT_REQUEST_HEADERS = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
