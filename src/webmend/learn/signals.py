"""How a spot compares with what the known-good pages showed, as signals between 0 and 1."""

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


def of_item(features: NodeFeatures, profile: Profile, *, unseen: bool) -> Signals:
    """What holds for each item of a list on its own."""
    old = profile.features
    usual = {} if old is None else {**old.names, **old.label, **old.landmarks}
    said = (*features.names.items(), *features.label.items())
    ruled_out = (w for word, w in said if word in profile.unwanted and word not in usual)
    found = {
        "named_in_keys" if unseen else "named_in_markup": mentions(features.names, profile.wanted),
        "names_other_field": max(ruled_out, default=0),
        "in_boilerplate": float(any(landmark not in usual for landmark in features.landmarks)),
    }
    if old is None:
        return found | {"text_pieces": near(features.pieces, 0, 0.8)}
    found["text_form"] = cosine(features.form, old.form)
    found["headline_overlap"] = near(features.headline_overlap, old.headline_overlap, 0.4)
    if unseen == profile.was_data:
        found |= {
            "same_names": cosine(features.names, old.names),
            "same_tag": cosine(features.tag, old.tag),
        }
    if not (unseen or profile.was_data):
        found["text_pieces"] = near(features.pieces, old.pieces, 0.8)
        found["surrounding_text"] = near(features.setting, old.setting, 1)
    return found


def of_place(first: NodeFeatures, profile: Profile, *, unseen: bool) -> Signals:
    """What holds for a single value, or for a list by its first item."""
    old, many = profile.features, profile.target.field.many
    beside = (first.label, first.heading) if many else (first.label,)
    found = {"named_in_label": max(mentions(words, profile.wanted) for words in beside)}
    if not many:
        found["count"] = near(first.repeats, old.repeats if old else 0, 1.5)
    if unseen:
        return found
    is_known = found["named_in_label"] or (old and first.label.keys() & old.label.keys())
    found["unknown_label"] = not is_known and any(
        w == 1 and k != HEADLINE for k, w in first.label.items()
    )
    if not many:
        found["first_of_kind"] = 1 / (1 + first.rank)
    if old is None or profile.was_data:
        return found | {"headline_distance": near(first.distance, 0.5, 3)}
    found["headline_distance"] = near(first.distance, old.distance, 2.5)
    if old.label:
        found |= tempered({"same_label": cosine(first.label, old.label)}, max(old.label.values()))
    if old.heading:
        found["same_heading"] = cosine(first.heading, old.heading)
    return found


def of_list(elements: Sequence[HtmlElement], outline: Outline, profile: Profile) -> Signals:
    """Whether a list is all of one thing, and nothing else."""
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
        found["list_density"] = near(outline.density(elements), profile.density, 1)
    return found


def near(a: float, b: float, scale: float) -> float:
    return math.exp(-abs(a - b) / scale)


def mentions(bag: Bag, wanted: Bag) -> float:
    return min(1, sum(bag[word] * wanted[word] for word in bag.keys() & wanted.keys()))
