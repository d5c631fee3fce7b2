"""This module classifies URLs, and writes patterns that tell one set of URLs from another."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from urllib.parse import urlsplit

from webmend.project.site import target_of

PAGE_KEYS = r"page|p|pg|paged|page_?n\w*|seite|pagina|offset|start|skip|cursor|after"
PAGING = re.compile(
    rf"[?&](?:{PAGE_KEYS})=[^&]*$|/(?:page|seite|pagina)[/-]?\d+(?:\.\w+|/)?$", re.I
)
PAGE_KEY = re.compile(PAGE_KEYS, re.I)
VIEW_KEY = re.compile(
    r"sort\w*|order\w*|dir\w*|view|mode|display|limit|per_?page|filter.*|(min_?|max_?)?price\w*"
    r"|utm_\w+|lang\w*|currency|print|share|replytocom",
    re.I,
)
# Following one of these links changes something on the site, or leads to no page.
AVOIDED = re.compile(
    r"[/=?&](log|sign)[-_]?(out|off|in|up)\b|add[-_]?to[-_]?(cart|basket|wish\w*)"
    r"|/(cart|basket|checkout|wishlist|compare|delete|remove|unsubscribe|register)(/|\?|\.|$)"
    r"|[?&@](action|do|op|cmd)=(add|delete|remove|retire|(un)?subscribe|vote)(?![a-z])"
    r"|\.(jpe?g|png|gif|webp|svg|ico|pdf|zip|gz|css|js|mp[34]|xml|rss|csv)(\?|$)",
    re.I,
)
SEGMENT = "[^/?]+"
FURTHER = re.compile(r"[/_-]?(?:[^\W\d]{1,8}[/_-]?)?\d+(?:/|/index\.\w+|\.\w+)?")
HASH = re.compile(r"\b[0-9a-f]{8,}\b")
FIGURES = re.compile(rf"(?P<hash>{HASH.pattern})|\d+")
FEW, MOST_NAMED = 2, 30


def keys_of(url: str) -> tuple[str, ...]:
    return tuple(pair.partition("=")[0] for pair in urlsplit(url).query.split("&") if pair)


def unpaged(url: str) -> str:
    return PAGING.sub("", url)


def is_a_first_page(url: str) -> bool:
    """Tell whether the URL asks for page 1 by its number, which the list has without one too."""
    return bool(
        (found := PAGING.search(url)) and re.search(r"(?<![\w%])[01](?:\.\w+|/)?$", found[0])
    )


def is_a_view(url: str, other: str) -> bool:
    """Tell whether the URL shows the other's list again, filtered or in another order."""
    ours, theirs = (unpaged(one).partition("&")[0] for one in (url, other))
    return narrows(url, other) or (ours == theirs and unpaged(url) != unpaged(other))


def narrows(url: str, other: str) -> bool:
    """Tell whether the URL is the other's page with a further filter, such as a colour."""
    is_same_page = urlsplit(unpaged(url)).path == urlsplit(unpaged(other)).path
    added = set(keys_of(url)) - set(keys_of(other))
    return is_same_page and not all(map(PAGE_KEY.fullmatch, added))


def is_further(url: str, first: str, *, is_a_list: bool = False) -> bool:
    """Tell whether the URL may be another page of the list that begins at `first`.

    Addresses that differ in a number alone may be two records, unless the first is known as a list.
    """
    ours, theirs = (urlsplit(unpaged(one)).path for one in (url, first))
    if ours.rstrip("/") == theirs.rstrip("/"):
        return url != first
    if _literal(ours) == _literal(theirs):
        return is_a_list
    rest = ours.removeprefix(stem := _stem(theirs))
    return ours.startswith(stem) and bool(FURTHER.fullmatch(rest))


def is_avoided_from(url: str, first: str) -> bool:
    """Tell whether a link is to be avoided for a word that the list's own address lacks."""
    return any(found[0].strip("/?") not in first for found in AVOIDED.finditer(url))


def is_beneath(url: str, top: str) -> bool:
    return f"{_stem(urlsplit(url).path)}/".startswith(f"{_stem(urlsplit(unpaged(top)).path)}/")


def _stem(path: str) -> str:
    return re.sub(r"(?:/index)?\.\w{3,4}$", "", path).rstrip("/")


def shape_of(url: str) -> tuple[object, ...]:
    """Return a key that is equal for URLs with the same section, depth, query keys and kind of id.

    The word before an id tells `/t/issue7` from `/t/msg7`, and `/a/issues/7` from `/a/pulls/7`.
    """
    path = urlsplit(url).path.strip("/")
    segments = re.sub(r"\d+", "0", path).split("/")
    section = segments[0] if len(segments) > 1 else bool(segments[0])
    named = re.search(r"(?:^|/)([A-Za-z]+)/?\d{1,7}(?:\.\w+)?$", path)
    named = None if HASH.search(path) else named
    return section, len(segments), keys_of(url), named[1] if named else ""


def is_distinctive(shape: tuple[object, ...]) -> bool:
    """Tell whether a shape says more than a bare name, which any page may have."""
    return shape[1:] != (1, (), "")


def pattern_for(urls: Iterable[str], others: Iterable[str] = (), *, paged: bool = False) -> str:
    """Write the widest pattern that the URLs suggest and that still excludes the others."""
    targets = sorted(set(map(target_of, urls)))
    excluded = sorted(set(map(target_of, others)).difference(targets))
    if paged and any(map(keys_of, targets)):
        # A list's links add parameters, and put them in any order.
        paths = pattern_for((target.partition("?")[0] for target in targets), excluded, paged=True)
        any_query = rf"{paths[:-1]}(?:\?.*)?$"
        if not any(re.search(any_query, other) for other in excluded):
            return any_query
    tails = {_tail(found[0]) for target in targets if paged and (found := PAGING.search(target))}
    ending = f"(?:{'|'.join(sorted(tails))})?$" if tails else "$"
    bases = sorted({unpaged(target) or "/" for target in targets} if paged else targets)
    parts = [
        part
        for alike in _grouped(bases, _build)
        for part in _parts(alike, excluded, ending, keep_name=paged)
    ]
    parts = list(dict.fromkeys(parts))
    pattern = (parts[0] if len(parts) == 1 else f"(?:{'|'.join(parts)})") + ending
    caught = [other for other in excluded if re.match(pattern, other)]
    exceptions = sorted({_exception(other, targets) for other in caught})
    return f"^(?!(?:{'|'.join(exceptions)})$){pattern}" if exceptions else f"^{pattern}"


def _build(target: str) -> tuple[object, ...]:
    path = urlsplit(target).path
    return path.count("/"), path.endswith("/"), keys_of(target)


def _parts(
    alike: list[str], excluded: Collection[str], ending: str, *, keep_name: bool
) -> list[str]:
    """Write patterns for similar URLs. Many sections are taken as a sample of more categories."""
    sections = _grouped(alike, lambda target: shape_of(target)[0])
    sections = sections if len(sections) <= FEW else [alike]
    widest = [_general(alike, SEGMENT, keep_name)]
    by_section = [_general(section, SEGMENT, keep_name) for section in sections]
    numbered = [_general(section, r"[^/?]*\d[^/?]*", keep_name) for section in sections]
    rivals = [other for other in excluded if unpaged(other) not in alike]
    # Listings are few, so where only their names tell them from the records, they can be named.
    named = [_general([target], SEGMENT, keep_name) for target in alike]
    is_few = keep_name and len(set(named)) <= MOST_NAMED
    for parts in (widest, by_section, *[named] * is_few, numbered):
        fits = re.compile(f"(?:{'|'.join(parts)}){ending}").match
        if all(map(fits, alike)) and not any(map(fits, rivals)):
            return parts
    return by_section


def _general(alike: Sequence[str], last: str, keep_name: bool) -> str:
    """Write one pattern in which the parts that differ, or a lone record's name, are variable."""
    columns = list(zip(*(urlsplit(target).path.split("/") for target in alike), strict=True))
    literals = [set(map(_literal, column)) for column in columns]
    steps = [min(some) if len(some) == 1 else SEGMENT for some in literals]
    variable = [index for index, step in enumerate(steps) if step == SEGMENT]
    named = [index for index, step in enumerate(steps) if step]
    is_a_name = len(alike) == 1 and named[1:] and not keep_name and not keys_of(alike[0])
    if variable or is_a_name:
        steps[(variable or named)[-1]] = last
    queries = zip(*(filter(None, urlsplit(t).query.split("&")) for t in alike), strict=True)
    query = "&".join(_parameter(pairs) for pairs in queries)
    path = "/".join(steps)
    if query:
        return f"{path}\\?{query}"
    return f"{path}?" if keep_name and path.endswith("/") else path  # Paging may drop the slash.


def _parameter(pairs: Sequence[str]) -> str:
    key, is_assigned, _ = pairs[0].partition("=")
    is_constant = not is_assigned or (len(pairs) > 1 and len(set(pairs)) == 1)
    return _literal(pairs[0]) if is_constant else f"{re.escape(key)}=[^&]*"


def _tail(paging: str) -> str:
    key, is_query, _ = paging[1:].partition("=")
    return f"[?&]{re.escape(key)}=[^&]*" if is_query else _literal(paging)


def _exception(other: str, targets: Collection[str]) -> str:
    """Write a pattern for an unwanted URL and similar ones, which matches no wanted URL."""
    tail = other[len(unpaged(other)) :]
    wide = [f".*{_tail(tail)}", f".*{re.escape(tail)}"] if tail else []
    options = [*wide, _literal(other), re.escape(other)]
    return next(o for o in options if not any(re.fullmatch(o, target) for target in targets))


def _literal(text: str) -> str:
    escaped = re.escape(text).replace(r"\-", "-")
    return FIGURES.sub(lambda found: "[0-9a-f]+" if found["hash"] else r"\d+", escaped)


def _grouped(targets: Iterable[str], key: Callable[[str], object]) -> list[list[str]]:
    groups: dict[object, list[str]] = defaultdict(list)
    for target in targets:
        groups[key(target)].append(target)
    return list(groups.values())
