"""This module tells when one candidate is only another with the template's words around it."""

import re

from webmend.learn.profile import Profile
from webmend.learn.ranking import Candidate, Hit


def is_padded(outer: Candidate, inner: Candidate, profile: Profile) -> bool:
    """Tell whether each of the outer's texts is the inner's, with words that are no part of it.

    Those are a label, the same words before each text ("Step 3"), or the rest of a page's title.
    """
    ours, theirs = (list(map(_texts, candidate.hits)) for candidate in (outer, inner))
    if list(map(len, ours)) != list(map(len, theirs)) or outer.answer == inner.answer:
        return False
    pairs = [pair for a, b in zip(ours, theirs, strict=True) for pair in zip(a, b, strict=True)]
    if not (pairs and all(part in whole for whole, part in pairs)):
        return False
    if all(map(_is_the_title, outer.hits)):
        return not any(_is_the_title(Hit(location)) for _, location in profile.locations)
    if not all(whole.endswith(part) for whole, part in pairs):
        return False
    starts = {_masked(whole.removesuffix(part)) for whole, part in pairs}
    start = starts.pop()
    is_fixed = not starts and (start.endswith(":") or len(set(pairs)) > 2)
    known = (r.outline.text_of(location.nodes[0]) for r, location in profile.locations)
    return is_fixed and not any(_masked(text).startswith(start) for text in known)


def _texts(hit: Hit) -> list[str]:
    value = hit.value.value if hit.value else None
    return [
        text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str)
    ]


def _is_the_title(hit: Hit) -> bool:
    return hit.location is not None and [e.tag for e in hit.location.elements] == ["title"]


def _masked(text: str) -> str:
    return re.sub(r"\d+", "0", text).strip()
