"""This module checks whether a selector that passes every check still reads what it used to."""

from collections.abc import Mapping, Sequence

from webmend.extract import Extractor
from webmend.learn import notes
from webmend.learn.choice import FLOOR, MARGIN
from webmend.learn.profile import Profile
from webmend.learn.ranking import CONSTANT, Hit, Ranking
from webmend.learn.scorer import CandidateScorer
from webmend.learn.targets import scopes_for
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.selectors import Selector

MAX_SUSPECTS = 3  # This is a cost limit, since each suspect takes a search.
RIVAL_LEAD = 2.5  # Another node needs this lead before a working selector is called broken.
FAULT_PENALTY = 4.0  # A match that the gate would doubt loses this much.
EXTRA_ITEM_PENALTY = 1.5  # A new kind of item hardly changes a list's score, so it loses this.
IMPLAUSIBLE_SCORE = -4.0
MAX_DUPLICATE_SHARE = 0.3
# When most matches fall below one of these bounds, any equally good rival is reason enough.
SHAPE_BOUNDS = {"size": 0.5, "code_pattern": 1.0}
# A match is a suspect when one of these signals falls below its bound.
USUAL_BOUNDS = SHAPE_BOUNDS | {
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
    """Return why the selector seems broken, or "". Only unusual matches cost a search."""
    profile = Profile.of(target, current, known_good)
    ranking = Ranking(profile, scopes_for(profile.target, current, known_good, pages))
    if not (profile.locations and ranking.scorers):
        return ""
    working = ranking.consider(selector, 0)
    if working.fault == CONSTANT:
        return f"the selector {CONSTANT}, but each known-good record had its own"
    pairs = sorted(zip(ranking.scorers, working.hits, strict=True), key=lambda pair: pair[1].score)
    suspects = [pair for pair in pairs if _is_suspect(*pair)]
    misshapen = sum(_is_below(scorer, hit, SHAPE_BOUNDS) for scorer, hit in suspects)
    is_widespread = misshapen > max(2, len(ranking.scorers) / 2)
    for scorer, hit in suspects[:MAX_SUSPECTS]:
        if reason := _better_rival(scorer, hit, -MARGIN if is_widespread else RIVAL_LEAD):
            return f"{scorer.scope.page.url}: {reason}"
    wrong = [(scorer.scope.page.url, hit) for scorer, hit in suspects if _is_wrong(scorer, hit)]
    if 2 * len(wrong) > len(ranking.scorers):
        return f"{wrong[0][0]}: {notes.unlike(wrong[0][1])}"
    return ""


def _is_suspect(scorer: CandidateScorer, hit: Hit) -> bool:
    if hit.location is None or hit.fault:
        return True
    if hit.location.datum or scorer.holds_recorded_value(hit.location):
        return False
    signals = scorer.signals(hit.location)
    if signals.get("includes_label") or signals.get("list_duplicates", 0) > MAX_DUPLICATE_SHARE:
        return True
    is_disputed = bool(notes.disagreement(scorer, hit))
    return is_disputed or _is_below(scorer, hit, USUAL_BOUNDS) or _has_moved(scorer, hit)


def _is_wrong(scorer: CandidateScorer, hit: Hit) -> bool:
    return _has_moved(scorer, hit) and bool(hit.fault or hit.score < IMPLAUSIBLE_SCORE)


def _is_below(scorer: CandidateScorer, hit: Hit, bounds: Mapping[str, float]) -> bool:
    signals = scorer.signals(hit.location) if hit.location else {}
    return any(signals.get(name, 1) < bound for name, bound in bounds.items())


def _has_moved(scorer: CandidateScorer, hit: Hit) -> bool:
    """Tell whether the selector matches an element whose structure no old match had."""
    elements = hit.location.elements if hit.location and not hit.location.datum else []
    return any(scorer.outline.build(element) not in scorer.profile.builds for element in elements)


def _better_rival(scorer: CandidateScorer, hit: Hit, needed: float) -> str:
    """Describe a new location that outscores the hit by `needed`, or return ""."""
    for rival in Ranking(scorer.profile, [scorer.scope]).candidates():
        [better] = rival.hits
        if better.location is None or better.fault:
            continue
        is_narrower = hit.location and set(better.location.elements) < set(hit.location.elements)
        # An extra row fails its own checks, and an extra link does no harm.
        if not scorer.target.is_field if is_narrower else scorer.is_old_neighbour(better.location):
            continue
        if better.location.datum and hit.location:
            continue
        lead = better.score - hit.score + FAULT_PENALTY * bool(hit.fault)
        lead += EXTRA_ITEM_PENALTY * bool(is_narrower and _has_moved(scorer, hit))
        if better.key != hit.key and better.score > FLOOR and lead >= needed:
            return notes.better_rival(hit, rival)
        break
    return ""
