"""Whether a selector that passes every check still finds what it used to."""

from collections.abc import Mapping, Sequence

from webmend.extract import Extractor, Page
from webmend.project.selectors import Selector
from webmend.repair.proposers.builtin import notes
from webmend.repair.proposers.builtin.candidates import Hit
from webmend.repair.proposers.builtin.choice import FLOOR, MARGIN
from webmend.repair.proposers.builtin.evidence.judge import Judge
from webmend.repair.proposers.builtin.evidence.profile import Profile
from webmend.repair.proposers.builtin.evidence.targets import layout_of
from webmend.repair.proposers.builtin.proposer import scenes_of
from webmend.repair.proposers.builtin.ranking import CONSTANT, Ranking
from webmend.repair.proposers.interface import Example

SUSPECTS = 3
OUTDONE = 2.5  # the lead that another node needs before a working selector is called broken
DOUBTED = 4.0  # what a doubt of the gate's takes from it
STRAY = 1.5  # and a new kind of item in a list, which hardly changes the list's score
UNLIKE = -4.0
# A match is worth a second look when one of these signals falls below its bound.
# When most matches are not of the old values' kind, any equally good rival is reason enough.
OF_ITS_KIND = {"size": 0.5, "shape": 1.0}
USUAL = OF_ITS_KIND | {"label": 0.3, "form": 0.3, "recorded": 0.4, "whole": 0.9}


def audit(
    target: str,
    selector: Selector,
    current: Extractor,
    known_good: Sequence[Example],
    pages: Sequence[Page],
) -> str:
    """The reason to think it broken, or nothing. Only unfamiliar matches cost a search."""
    profile = Profile.of(target, current, known_good)
    rows = [layout_of(current, page).rows if profile.target.is_field else None for page in pages]
    everywhere = Ranking(profile, scenes_of(pages, rows, known_good))
    if not (profile.spots and everywhere.judges):
        return ""
    working = everywhere.consider(selector, 0)
    if working.fault == CONSTANT:
        return f"{CONSTANT}, where each known-good one had its own"
    pairs = zip(everywhere.judges, working.hits, strict=True)
    odd = sorted((pair for pair in pairs if _is_odd(*pair)), key=lambda pair: pair[1].score)
    strays = sum(_is_faint(judge, hit, OF_ITS_KIND) for judge, hit in odd)
    is_habit = strays > max(2, len(everywhere.judges) / 2)
    for judge, hit in odd[:SUSPECTS]:
        if reason := _outdone(judge, hit, -MARGIN if is_habit else OUTDONE):
            return f"{judge.scene.page.url}: {reason}"
    wrong = [(j, hit) for j, hit in odd if _has_moved(j, hit) and (hit.fault or hit.score < UNLIKE)]
    if 2 * len(wrong) > len(everywhere.judges):
        return f"{wrong[0][0].scene.page.url}: {notes.unlike(wrong[0][1])}"
    return ""


def _is_odd(judge: Judge, hit: Hit) -> bool:
    if hit.spot is None or hit.fault:
        return True
    if hit.spot.datum or judge.is_vouched(hit.spot):
        return False
    signals = judge.signals(hit.spot)
    is_padded = signals.get("uncut") or signals.get("doubled", 0) > 0.3
    is_disputed = is_padded or notes.disagreement(judge, hit)
    return bool(is_disputed) or _is_faint(judge, hit, USUAL) or _has_moved(judge, hit)


def _is_faint(judge: Judge, hit: Hit, bounds: Mapping[str, float]) -> bool:
    signals = judge.signals(hit.spot) if hit.spot else {}
    return any(signals.get(name, 1) < bound for name, bound in bounds.items())


def _has_moved(judge: Judge, hit: Hit) -> bool:
    """Whether it matches elements that are built as none of its old matches were."""
    elements = hit.spot.elements if hit.spot and not hit.spot.datum else []
    return any(judge.outline.build(element) not in judge.profile.builds for element in elements)


def _outdone(judge: Judge, hit: Hit, needed: float) -> str:
    """Something that a reader sees, and that was not there before as another thing, fits better."""
    for rival in Ranking(judge.profile, [judge.scene]).candidates():
        [better] = rival.hits
        if better.spot is None or better.fault:
            continue
        is_narrower = hit.spot and set(better.spot.elements) < set(hit.spot.elements)
        # A row too many fails its own checks, and a link too many does no harm.
        if not judge.target.is_field if is_narrower else judge.is_old_neighbour(better.spot):
            continue
        if better.spot.datum and hit.spot:
            continue
        lead = better.score - hit.score + DOUBTED * bool(hit.fault)
        lead += STRAY * bool(is_narrower and _has_moved(judge, hit))
        if better.key != hit.key and better.score > FLOOR and lead >= needed:
            return notes.outdone(hit, rival)
        break
    return ""
