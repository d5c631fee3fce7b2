"""Load a project's Scrapy settings, and fit a crawler's settings around the retriever."""

import configparser
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Self

from scrapy.crawler import Crawler
from scrapy.settings import Settings
from scrapy.utils.misc import load_object

from webmend.crawl import reactor
from webmend.crawl.pipelines import ItemProcessor
from webmend.crawl.retrieval.cache import STORAGE, CheckedStorage
from webmend.crawl.retrieval.downloader import EngineHandler, PageDownloader
from webmend.crawl.retrieval.middlewares import REPLACED
from webmend.crawl.retrieval.politeness import ROBOTS_SLOT
from webmend.crawl.retrieval.results import RETRIEVER
from webmend.crawl.retrieval.retriever import Retriever
from webmend.crawl.scheduler import ReportingScheduler
from webmend.errors import UsageError
from webmend.project import Project

DEFAULTS = "webmend.crawl.settings"
LOW, TOP = 5, 50  # These priorities are below an add-on's, and above the command line's.
COMPONENTS = (
    "ITEM_PIPELINES",
    "DOWNLOADER_MIDDLEWARES",
    "SPIDER_MIDDLEWARES",
    "EXTENSIONS",
    "ADDONS",
)

# A project's Python spiders may share its settings, so these are not among the DEFAULTS.
FOR_SITES = {
    "CONCURRENT_ITEMS": 1,  # Scrapy starts this many tasks for every response.
    "CONCURRENT_REQUESTS": 512,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 256,
    "DOWNLOAD_DELAY_JITTER": 0,
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}
FIXED = {
    "DOWNLOADER": PageDownloader,
    "ITEM_PROCESSOR": ItemProcessor,
    "DOWNLOAD_FAIL_ON_DATALOSS": True,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    # The frontier has chosen and ordered the requests, so the scheduler only passes them on.
    "SCHEDULER": ReportingScheduler,
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
    "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
    "DUPEFILTER_CLASS": "scrapy.dupefilters.RFPDupeFilter",
    "JOBDIR": None,
    "TWISTED_REACTOR": "twisted.internet.asyncioreactor.AsyncioSelectorReactor",
    # Scrapy's other spider middlewares filter links. Its redirects need this one.
    "SPIDER_MIDDLEWARES_BASE": {"scrapy.spidermiddlewares.referer.RefererMiddleware": 700},
    "REFERER_ENABLED": True,
    "REFERRER_POLICY": "no-referrer",
}
# The site's hosts and the engines' shared jar take these middlewares' places.
UNUSED = (
    "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware",
    "scrapy.downloadermiddlewares.cookies.CookiesMiddleware",
)
# A single fetch or a trial must see the live site, and delivers nothing.
FETCHING = "WEBMEND_FETCHING"
FOR_FETCHES = {
    FETCHING: True,
    "HTTPCACHE_ENABLED": False,
    "ITEM_PIPELINES": {},
    "SPIDER_MIDDLEWARES": {},
    "EXTENSIONS": {},
    "EXTENSIONS_BASE": {},
}


def project_settings(project: Project | None) -> Settings:
    check_components(settings := _loaded(project))
    return settings


def fetch_settings(project: Project | None) -> Settings:
    settings = _loaded(project)
    settings.setdict(FOR_FETCHES, TOP)
    check_components(settings)
    return settings


def _loaded(project: Project | None) -> Settings:
    """Load the module that the project's scrapy.cfg names, wherever the current folder is."""
    settings = Settings()
    settings.setmodule(DEFAULTS, LOW)
    if not project or not (module := _settings_module(project.root / "scrapy.cfg")):
        return settings
    if module != DEFAULTS:
        reactor.start()  # Otherwise a module that imports Twisted's reactor installs another.
        if str(project.root) not in sys.path:
            sys.path.append(str(project.root))
    with _loading(module):
        settings.setmodule(import_module(module), "project")
    # Scrapy would look for the project from the current folder.
    folder = project.root / ".scrapy" / settings["HTTPCACHE_DIR"]
    settings.set("HTTPCACHE_DIR", str(folder), "project")
    return settings


def check_components(settings: Settings) -> None:
    """Import what the settings name, so that a wrong path is found before a run has begun."""
    for name in COMPONENTS:
        for path, order in settings.getdict(name).items():
            if order is not None:
                with _loading(f"{path}, in {name},"):
                    load_object(path)


def has_pipelines(settings: Settings) -> bool:
    """Tell whether the project may change or drop records. An add-on may bring a pipeline."""
    return any(settings.getdict(n) for n in ("ITEM_PIPELINES", "SPIDER_MIDDLEWARES", "ADDONS"))


def install(retriever: Retriever, crawler: Crawler) -> None:
    settings = crawler.settings
    settings.setmodule(DEFAULTS, LOW)
    settings.setdict(FOR_SITES, LOW)
    settings.setdict(retriever.plan.scrapy_settings(), "spider")
    settings.set(RETRIEVER, retriever, TOP)
    settings.set("ADDONS", {**settings.getdict("ADDONS"), RetrieverAddon: sys.maxsize}, TOP)


class RetrieverAddon:
    """This add-on runs last, so it sees what the project's own add-ons have set."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: Settings) -> None:
        plan = settings[RETRIEVER].plan
        if warn := getattr(self.crawler.spider, "warn_of_settings", None):
            warn(settings)
        if settings.getbool(FETCHING):  # An add-on may have brought a pipeline.
            settings.setdict(FOR_FETCHES, TOP)
        for name in UNUSED:
            settings["DOWNLOADER_MIDDLEWARES_BASE"].pop(name, None)
        if not settings.getbool("REMOTE_CONTROL_ENABLED"):  # It is slow to import.
            settings["EXTENSIONS_BASE"].pop("scrapy.extensions.remote_control.RemoteControl", None)
        middlewares = settings.get_component_priority_dict_with_base("DOWNLOADER_MIDDLEWARES")
        handlers = dict.fromkeys(("http", "https"), EngineHandler)
        robots = {ROBOTS_SLOT: {"delay": 0, "concurrency": 256}}
        changes = {
            "DOWNLOADER_MIDDLEWARES_BASE": {},
            "DOWNLOADER_MIDDLEWARES": {
                REPLACED.get(load_object(path), path): order for path, order in middlewares.items()
            },
            "DOWNLOAD_HANDLERS": settings.getdict("DOWNLOAD_HANDLERS") | handlers,
            "DOWNLOAD_SLOTS": settings.getdict("DOWNLOAD_SLOTS") | robots,
            "DOWNLOAD_DELAY": max(settings.getfloat("DOWNLOAD_DELAY"), plan.politeness.delay),
            "CONCURRENT_REQUESTS_PER_DOMAIN": min(
                settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"), plan.politeness.concurrency
            ),
            "HTTPCACHE_STORAGE": CheckedStorage,
            STORAGE: settings["HTTPCACHE_STORAGE"],
        }
        needed = plan.scrapy_settings()  # An engine's own handler may need other values.
        fixed = {name: value for name, value in FIXED.items() if name not in needed}
        settings.setdict(fixed | changes, TOP)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The modules are the user's own, and may raise anything.
        problem = f"{name} cannot be loaded: {type(error).__name__}: {error}"
        raise UsageError(problem, "check the Scrapy settings that scrapy.cfg names") from None


def _settings_module(config: Path) -> str | None:
    parser = configparser.ConfigParser()
    try:
        parser.read(config)
    except (configparser.Error, ValueError) as error:
        fix = "write [settings], and under it default = MODULE"
        raise UsageError(str(error).partition("\n")[0], fix, config) from None
    named = parser.get("settings", os.environ.get("SCRAPY_PROJECT", "default"), fallback=None)
    return os.environ.get("SCRAPY_SETTINGS_MODULE") or named
