"""This module maps a spider to webmend's names: it is a site, and each callback is a family."""

import inspect
import re
import sys
import traceback
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from scrapy import Request, Spider
from scrapy.spiders import CrawlSpider
from scrapy.utils.conf import closest_scrapy_cfg

from webmend.project import Project
from webmend.secrets import scrub_text

DEBUGGING = ("shell", "fetch", "view", "parse", "check", "bench")
NO_CALLBACK = "follow"  # the pages of a CrawlSpider's rules that only follow links


def project_here() -> Project:
    return Project(Path(closest_scrapy_cfg() or "scrapy.cfg").resolve().parent)


def is_debugging() -> bool:
    """Tell whether a Scrapy command such as `shell` runs, which would pass for a tiny crawl."""
    # Scrapy takes the command out of sys.argv.
    words = (Path(word).stem for word in sys.orig_argv if not word.startswith("-"))
    return any(one == "scrapy" and next_ in DEBUGGING for one, next_ in pairwise(words))


def safe_name(name: str) -> str:
    """Make a name safe to use for a folder."""
    return re.sub(r"(?:[^\w.-]|\.\.)+", "-", name).strip(".-") or "unnamed"


def is_from_rule(request: Request, spider: Spider) -> bool:
    return isinstance(spider, CrawlSpider) and request.callback == spider._callback


def callback_of(request: Request, spider: Spider) -> str:
    callback: object = request.callback
    if isinstance(spider, CrawlSpider):
        if is_from_rule(request, spider):
            callback = spider._rules[request.meta["rule"]].callback
            if not callback:
                return NO_CALLBACK
        callback = callback or spider.parse_start_url
    callback = getattr(callback, "func", callback) or spider.parse  # a partial has no name
    return safe_name(getattr(callback, "__name__", type(callback).__name__))


def mentions(spider: Spider, fields: Iterable[str]) -> dict[str, int]:
    """Count each field's mentions in the source, to tell when one was removed on purpose."""
    try:
        source = Path(inspect.getfile(type(spider))).read_text(errors="replace")
    except (OSError, TypeError):
        return {}
    words = Counter(re.findall(r"\w+", source))
    return {name: words[name] for name in sorted(fields)}


def managed_family(callback: str) -> str:
    """Name a callback's managed family. The callback's own name stays with its watched fields."""
    subject = callback.removeprefix("parse_")
    return safe_name(subject) if subject not in (callback, "") else f"{callback}-page"


def raised(error: BaseException) -> str:
    """Describe an exception, with the last line of the spider's own that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = ("site-packages", str(Path(__file__).parent), str(Path(re.__file__).parents[1]))
    own = [f for f in frames if not any(part in f.filename for part in libraries)]
    place = f" at {Path(own[-1].filename).name}:{own[-1].lineno}" if own else ""
    return scrub_text(f"raises {type(error).__name__}{place}: {str(error)[:200]}")
