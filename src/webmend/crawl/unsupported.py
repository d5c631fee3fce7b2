"""Name the Scrapy settings that cannot apply to a site file's crawl, and what to use instead."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, Settings

from webmend.crawl import settings as defaults
from webmend.crawl.retrieval.plan import RetrievalPlan

INSTEAD = {
    "RETRY_*": "use `retries` and `backoff` under `politeness` in the site file",
    "ROBOTSTXT_PARSER": "robots.txt is always read with Protego",
    "COOKIES_*": "the engines share one jar; use `cookies` or `login` in the site file",
    "DOWNLOAD_TIMEOUT": "use `timeout` in the site file",
    "DOWNLOAD_MAXSIZE": "a page may have 32 MB; drop smaller ones in a downloader middleware",
    "DOWNLOAD_FAIL_ON_DATALOSS": "a page that is cut short is retried; use `retries`",
    "DOWNLOAD_VERIFY_CERTIFICATES": "they are always verified; use `ca_bundle` in the site file",
    "DOWNLOAD_HANDLERS DOWNLOADER": "name it as an engine's `handler` in the site file",
    "PLAYWRIGHT_*": "use the browser engine's settings in the site file",
    "ITEM_PROCESSOR": "use ITEM_PIPELINES",
    "JOBDIR": "use `webmend crawl --resume`",
    "SCHEDULER* DUPEFILTER_* DEPTH_* URLLENGTH_LIMIT SPIDER_MIDDLEWARES_BASE": (
        "webmend queues the links; limit them with `families` in the site file, or --max-pages"
    ),
    "HTTPERROR_*": "the page check judges each status; use `markers` to vouch for a page",
    "REFERER_ENABLED REFERRER_*": "set a Referer under `headers` in the site file",
    "TWISTED_REACTOR": "a crawl needs Scrapy's default, asyncio reactor; remove the setting",
}
# Under `webmend crawl`, the process and its log are not Scrapy's.
OF_THE_PROCESS = {
    "LOG_* LOGSTATS_* STATS_DUMP AUTOTHROTTLE_DEBUG PERIODIC_LOG_*": (
        "`webmend crawl` shows only warnings and errors; use `scrapy crawl` for Scrapy's log"
    ),
    "DNS* TWISTED_DNS_RESOLVER TWISTED_REACTOR_ENABLED ASYNCIO_EVENT_LOOP REACTOR_*": (
        "`webmend crawl` runs its own reactor; use `scrapy crawl`"
    ),
}


def warnings_for(settings: Settings, plan: RetrievalPlan, *, in_scrapy: bool) -> Iterator[str]:
    chosen = _chosen(settings, plan)
    table = INSTEAD if in_scrapy else INSTEAD | OF_THE_PROCESS
    for patterns, advice in table.items():
        names = [name for name in chosen if any(fnmatchcase(name, p) for p in patterns.split())]
        if names:
            yield _warning(names, plan, advice)
    rules = plan.politeness
    overruled = {
        "ROBOTSTXT_OBEY": ("obey_robots", settings.getbool("ROBOTSTXT_OBEY") != rules.obey_robots),
        "DOWNLOAD_DELAY": ("delay", settings.getfloat("DOWNLOAD_DELAY") < rules.delay),
        "CONCURRENT_REQUESTS_PER_DOMAIN": (
            "concurrency",
            settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN") > rules.concurrency,
        ),
    }
    for name, (key, is_overruled) in overruled.items():
        if is_overruled and _is_set(settings, name):
            value = f"{key}: {getattr(rules, key)}".lower().removesuffix(".0")
            yield _warning([name], plan, f"`{value}` wins; change it under `politeness`")


def _warning(names: list[str], plan: RetrievalPlan, advice: str) -> str:
    verb = "do" if len(names) > 1 else "does"
    return f"Scrapy's {', '.join(names)} {verb} not apply to spiders/{plan.name}.yaml: {advice}."


def _chosen(settings: Settings, plan: RetrievalPlan) -> list[str]:
    """List the settings that the project has changed, less those of an engine's own handler."""
    usual, needed = Settings(), plan.scrapy_settings()
    usual.setmodule(defaults)
    return sorted(
        name
        for name in map(str, settings)
        if name not in needed and _is_set(settings, name)
        if _plain(settings[name]) != _plain(usual[name])
    )


def _is_set(settings: Settings, name: str) -> bool:
    """Tell whether a project, an add-on or the command line has set it, or added to its dict."""
    value = settings[name]
    inner = value.maxpriority() if isinstance(value, BaseSettings) else 0
    return max(settings.getpriority(name) or 0, inner) >= SETTINGS_PRIORITIES["command"]


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else value
