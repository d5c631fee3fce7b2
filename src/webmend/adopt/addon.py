"""This is the Scrapy add-on. It only watches, unless WEBMEND_ROUTING is set."""

from scrapy.settings import BaseSettings

from webmend.adopt.callbacks import CallbackWatcher
from webmend.adopt.downloads import DownloadWatcher
from webmend.adopt.routing import BrowserFallback, BrowserFirst
from webmend.crawl.retrieval.results import RETRIEVER
from webmend.crawl.retrieval.slots import SCHEME, SlotHandler


class Addon:
    """Enable the add-on with `ADDONS = {"webmend.Addon": 500}` in the Scrapy settings."""

    def update_settings(self, settings: BaseSettings) -> None:
        if RETRIEVER in settings:  # A site file's crawl keeps its own ledger.
            return
        add = settings.setdefault_in_component_priority_dict
        # This is next to the spider, so it sees what a callback yields before anything changes it.
        add("SPIDER_MIDDLEWARES", CallbackWatcher, 2000)
        # Responses arrive here after decompression (590), and before a retry hides them (550).
        add("DOWNLOADER_MIDDLEWARES", DownloadWatcher, 577)
        if settings.getbool("WEBMEND_ROUTING"):
            add("DOWNLOADER_MIDDLEWARES", BrowserFallback, 573)
            # Requests arrive here with their cookies (700) and their proxy (750).
            add("DOWNLOADER_MIDDLEWARES", BrowserFirst, 947)
            settings["DOWNLOAD_HANDLERS_BASE"][SCHEME] = SlotHandler
