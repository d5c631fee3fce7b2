"""Whether a selector that passes every check still finds what it used to."""

from collections.abc import Mapping, Sequence

from webmend.extract import Extractor
from webmend.learn import notes
from webmend.learn.choice import FLOOR, MARGIN
from webmend.learn.profile import Profile
from webmend.learn.ranking import CONSTANT, Hit, Ranking
from webmend.learn.repair import scopes_of
from webmend.learn.scorer import CandidateScorer
from webmend.learn.targets import layout_of
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.selectors import Selector

SUSPECTS = 3
OUTDONE = 2.5  # the lead that another node needs before a working selector is called broken
DOUBTED = 4.0  # what a doubt of the gate's takes from it
STRAY = 1.5  # and a new kind of item in a list, which hardly changes the list's score
UNLIKE = -4.0
# A match is worth a second look when one of these signals falls below its bound.
# When most matches are not of the old values' kind, any equally good rival is reason enough.
OF_ITS_KIND = {"size": 0.5, "code_pattern": 1.0}
USUAL = OF_ITS_KIND | {
    "same_label": 0.3,
    "text_form": 0.3,
    "recorded_alike": 0.4,
    "list_complete": 0.9,
}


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
    everywhere = Ranking(profile, scopes_of(pages, rows, known_good))
    if not (profile.locations and everywhere.scorers):
        return ""
    working = everywhere.consider(selector, 0)
    if working.fault == CONSTANT:
        return f"{CONSTANT}, where each known-good one had its own"
    pairs = zip(everywhere.scorers, working.hits, strict=True)
    odd = sorted((pair for pair in pairs if _is_odd(*pair)), key=lambda pair: pair[1].score)
    strays = sum(_is_faint(scorer, hit, OF_ITS_KIND) for scorer, hit in odd)
    is_habit = strays > max(2, len(everywhere.scorers) / 2)
    for scorer, hit in odd[:SUSPECTS]:
        if reason := _outdone(scorer, hit, -MARGIN if is_habit else OUTDONE):
            return f"{scorer.scope.page.url}: {reason}"
    wrong = [(j, hit) for j, hit in odd if _has_moved(j, hit) and (hit.fault or hit.score < UNLIKE)]
    if 2 * len(wrong) > len(everywhere.scorers):
        return f"{wrong[0][0].scope.page.url}: {notes.unlike(wrong[0][1])}"
    return ""


def _is_odd(scorer: CandidateScorer, hit: Hit) -> bool:
    if hit.location is None or hit.fault:
        return True
    if hit.location.datum or scorer.holds_recorded_value(hit.location):
        return False
    signals = scorer.signals(hit.location)
    is_padded = signals.get("includes_label") or signals.get("list_duplicates", 0) > 0.3
    is_disputed = is_padded or notes.disagreement(scorer, hit)
    return bool(is_disputed) or _is_faint(scorer, hit, USUAL) or _has_moved(scorer, hit)


def _is_faint(scorer: CandidateScorer, hit: Hit, bounds: Mapping[str, float]) -> bool:
    signals = scorer.signals(hit.location) if hit.location else {}
    return any(signals.get(name, 1) < bound for name, bound in bounds.items())


def _has_moved(scorer: CandidateScorer, hit: Hit) -> bool:
    """Whether it matches elements that are built as none of its old matches were."""
    elements = hit.location.elements if hit.location and not hit.location.datum else []
    return any(scorer.outline.build(element) not in scorer.profile.builds for element in elements)


def _outdone(scorer: CandidateScorer, hit: Hit, needed: float) -> str:
    """Something that a reader sees, and that was not there before as another thing, fits better."""
    for rival in Ranking(scorer.profile, [scorer.scope]).candidates():
        [better] = rival.hits
        if better.location is None or better.fault:
            continue
        is_narrower = hit.location and set(better.location.elements) < set(hit.location.elements)
        # A row too many fails its own checks, and a link too many does no harm.
        if not scorer.target.is_field if is_narrower else scorer.is_old_neighbour(better.location):
            continue
        if better.location.datum and hit.location:
            continue
        lead = better.score - hit.score + DOUBTED * bool(hit.fault)
        lead += STRAY * bool(is_narrower and _has_moved(scorer, hit))
        if better.key != hit.key and better.score > FLOOR and lead >= needed:
            return notes.outdone(hit, rival)
        break
    return ""
