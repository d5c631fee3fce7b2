"""How a spot compares with what the known-good pages showed, as signals between 0 and 1."""

import math
from collections import Counter
from collections.abc import Sequence

from lxml.html import HtmlElement

from webmend.repair.proposers.builtin.evidence.profile import Profile
from webmend.repair.proposers.builtin.evidence.weights import tempered
from webmend.repair.proposers.builtin.pages.labels import HEADLINE
from webmend.repair.proposers.builtin.pages.looks import Look
from webmend.repair.proposers.builtin.pages.outline import Outline
from webmend.repair.proposers.builtin.pages.words import Bag, cosine

Signals = dict[str, float]


def of_item(look: Look, profile: Profile, *, unseen: bool) -> Signals:
    """What holds for each item of a list on its own."""
    old = profile.look
    usual = {} if old is None else {**old.names, **old.label, **old.landmarks}
    said = (*look.names.items(), *look.label.items())
    ruled_out = (w for word, w in said if word in profile.unwanted and word not in usual)
    found = {
        "keyed" if unseen else "named": mentions(look.names, profile.wanted),
        "misnamed": max(ruled_out, default=0),
        "framed": float(any(landmark not in usual for landmark in look.landmarks)),
    }
    if old is None:
        return found | {"pieces": near(look.pieces, 0, 0.8)}
    found["form"] = cosine(look.form, old.form)
    found["echo"] = near(look.echo, old.echo, 0.4)
    if unseen == profile.was_data:
        found |= {"names": cosine(look.names, old.names), "tag": cosine(look.tag, old.tag)}
    if not (unseen or profile.was_data):
        found["pieces"] = near(look.pieces, old.pieces, 0.8)
        found["setting"] = near(look.setting, old.setting, 1)
    return found


def of_place(first: Look, profile: Profile, *, unseen: bool) -> Signals:
    """What holds for a single value, or for a list by its first item."""
    old, many = profile.look, profile.target.field.many
    beside = (first.label, first.heading) if many else (first.label,)
    found = {"labelled": max(mentions(words, profile.wanted) for words in beside)}
    if not many:
        found["count"] = near(first.repeats, old.repeats if old else 0, 1.5)
    if unseen:
        return found
    is_known = found["labelled"] or (old and first.label.keys() & old.label.keys())
    found["foreign"] = not is_known and any(
        w == 1 and k != HEADLINE for k, w in first.label.items()
    )
    if not many:
        found["first"] = 1 / (1 + first.rank)
    if old is None or profile.was_data:
        return found | {"place": near(first.distance, 0.5, 3)}
    found["place"] = near(first.distance, old.distance, 2.5)
    if old.label:
        found |= tempered({"label": cosine(first.label, old.label)}, max(old.label.values()))
    if old.heading:
        found["heading"] = cosine(first.heading, old.heading)
    return found


def of_list(elements: Sequence[HtmlElement], outline: Outline, profile: Profile) -> Signals:
    """Whether a list is all of one thing, and nothing else."""
    members = set(elements)
    kin = outline.kin(elements[len(elements) // 2])
    shared = len(members.intersection(kin))
    families = {(element.getparent(), str(element.tag)) for element in elements}
    siblings = sum(outline.brood(*family) for family in families)
    builds = Counter(outline.build(element)[:2] for element in elements)
    texts = [text for element in elements if (text := outline.text(element))]
    found = {
        "whole": shared / (len(members) + len(kin) - shared),
        "unbroken": min(1, len(members) / (siblings or 1)),
        "stray": float(len(builds) > 1),
        "doubled": 1 - len(set(texts)) / len(texts) if texts else 0,
    }
    if profile.density is not None and len(elements) > 1:
        found["dense"] = near(outline.density(elements), profile.density, 1)
    return found


def near(a: float, b: float, scale: float) -> float:
    return math.exp(-abs(a - b) / scale)


def mentions(bag: Bag, wanted: Bag) -> float:
    return min(1, sum(bag[word] * wanted[word] for word in bag.keys() & wanted.keys()))
