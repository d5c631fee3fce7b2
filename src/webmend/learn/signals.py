"""This module compares a location with the known-good pages, in signals between 0 and 1."""

import math
from collections import Counter
from collections.abc import Sequence

from lxml.html import HtmlElement

from webmend.learn.features import NodeFeatures
from webmend.learn.profile import Profile
from webmend.learn.weights import tempered
from webmend.page.labels import HEADLINE
from webmend.page.outline import Outline
from webmend.page.words import Bag, cosine

Signals = dict[str, float]

# A difference of one scale from the known-good pages lowers a signal from 1 to 1/e.
PIECES_SCALE, OVERLAP_SCALE, COUNT_SCALE, DISTANCE_SCALE = 0.8, 0.4, 1.5, 2.5
DEFAULT_DISTANCE, DEFAULT_DISTANCE_SCALE = 0.5, 3  # These apply when no old node was visible.


def of_item(features: NodeFeatures, profile: Profile, *, is_data: bool) -> Signals:
    """Return the signals that apply to each item of a list separately."""
    old = profile.features
    usual = {} if old is None else {**old.names, **old.label, **old.landmarks}
    words = (*features.names.items(), *features.label.items())
    ruled_out = (w for word, w in words if word in profile.unwanted and word not in usual)
    found = {
        "named_in_keys" if is_data else "named_in_markup": mentions(features.names, profile.wanted),
        "names_other_field": max(ruled_out, default=0),
        "in_boilerplate": float(any(landmark not in usual for landmark in features.landmarks)),
    }
    if old is None:
        return found | {"text_pieces": near(features.pieces, 0, PIECES_SCALE)}
    found["text_form"] = cosine(features.form, old.form)
    found["headline_overlap"] = near(features.headline_overlap, old.headline_overlap, OVERLAP_SCALE)
    if is_data == profile.was_data:
        found["same_names"] = cosine(features.names, old.names)
        found["same_tag"] = cosine(features.tag, old.tag)
    if not (is_data or profile.was_data):
        found["text_pieces"] = near(features.pieces, old.pieces, PIECES_SCALE)
        found["surrounding_text"] = near(features.setting, old.setting)
    return found


def of_place(first: NodeFeatures, profile: Profile, *, is_data: bool) -> Signals:
    """Return the signals of a single value's position, or of a list's first item's."""
    old, many = profile.features, profile.target.field.many
    beside = (first.label, first.heading) if many else (first.label,)
    found = {"named_in_label": max(mentions(words, profile.wanted) for words in beside)}
    if not many:
        found["count"] = near(first.repeats, old.repeats if old else 0, COUNT_SCALE)
    if is_data:
        return found
    is_known = found["named_in_label"] or (old and first.label.keys() & old.label.keys())
    has_label = any(weight == 1 and word != HEADLINE for word, weight in first.label.items())
    found["unknown_label"] = has_label and not is_known
    if not many:
        found["first_of_kind"] = 1 / (1 + first.rank)
    if old is None or profile.was_data:
        found["headline_distance"] = near(first.distance, DEFAULT_DISTANCE, DEFAULT_DISTANCE_SCALE)
        return found
    found["headline_distance"] = near(first.distance, old.distance, DISTANCE_SCALE)
    if old.label:
        found |= tempered({"same_label": cosine(first.label, old.label)}, max(old.label.values()))
    if old.heading:
        found["same_heading"] = cosine(first.heading, old.heading)
    return found


def of_list(elements: Sequence[HtmlElement], outline: Outline, profile: Profile) -> Signals:
    """Return the signals that tell whether a list is complete and has no extra items."""
    members = set(elements)
    similar_elements = outline.similar_elements(elements[len(elements) // 2])
    shared = len(members.intersection(similar_elements))
    families = {(element.getparent(), str(element.tag)) for element in elements}
    siblings = sum(outline.child_count(*family) for family in families)
    builds = Counter(outline.build(element)[:2] for element in elements)
    texts = [text for element in elements if (text := outline.text(element))]
    found = {
        "list_complete": shared / (len(members) + len(similar_elements) - shared),
        "list_contiguous": min(1, len(members) / (siblings or 1)),
        "list_mixed": float(len(builds) > 1),
        "list_duplicates": 1 - len(set(texts)) / len(texts) if texts else 0,
    }
    if profile.density is not None and len(elements) > 1:
        found["list_density"] = near(outline.density(elements), profile.density)
    return found


def near(a: float, b: float, scale: float = 1) -> float:
    return math.exp(-abs(a - b) / scale)


def mentions(bag: Bag, wanted: Bag) -> float:
    return min(1, sum(bag[word] * wanted[word] for word in bag.keys() & wanted.keys()))
