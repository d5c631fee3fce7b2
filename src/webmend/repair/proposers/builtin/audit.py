"""Whether a selector that passes every check still finds what it used to."""

from collections.abc import Sequence

from webmend.extract import Extractor, Page
from webmend.project.selectors import Selector
from webmend.repair.proposers.builtin import notes
from webmend.repair.proposers.builtin.judge import Judge
from webmend.repair.proposers.builtin.profile import Profile
from webmend.repair.proposers.builtin.proposer import scenes_of
from webmend.repair.proposers.builtin.ranking import Hit, Ranking
from webmend.repair.proposers.builtin.targets import layout_of
from webmend.repair.proposers.interface import Example

SUSPECTS = 3
OUTDONE = 3.0  # the lead that another node needs before a working selector is called broken
UNLIKE = -3.0


def audit(
    target: str,
    selector: Selector,
    current: Extractor,
    known_good: Sequence[Example],
    pages: Sequence[Page],
) -> str:
    """The reason to think it broken, or nothing. Only unfamiliar matches cost a search."""
    profile = Profile.of(target, current, known_good)
    if not profile.spots:
        return ""
    rows = [layout_of(current, page).rows if profile.target.is_field else None for page in pages]
    everywhere = Ranking(profile, scenes_of(pages, rows, known_good))
    if not everywhere.judges:
        return ""
    pairs = zip(everywhere.judges, everywhere.consider(selector, 0).hits, strict=True)
    odd = sorted((pair for pair in pairs if _is_odd(*pair)), key=lambda pair: pair[1].score)
    for judge, hit in odd[:SUSPECTS]:
        if reason := _outdone(judge, hit):
            return f"{judge.scene.page.url}: {reason}"
    wrong = [(judge, hit) for judge, hit in odd if hit.fault or hit.score < UNLIKE]
    if 2 * len(wrong) > len(everywhere.judges):
        return f"{wrong[0][0].scene.page.url}: {notes.unlike(wrong[0][1])}"
    return ""


def _is_odd(judge: Judge, hit: Hit) -> bool:
    if hit.spot is None or hit.fault:
        return True
    if hit.spot.datum:
        return False
    signals = judge.signals(hit.spot)
    element = hit.spot.nodes[0].element
    moved = element is not None and judge.outline.build(element) not in judge.profile.builds
    faint = any(signals.get(name, 1) < 0.3 for name in ("label", "form", "size", "recorded"))
    return moved or faint or signals.get("whole", 1) < 0.9 or bool(notes.disagreement(judge, hit))


def _outdone(judge: Judge, hit: Hit) -> str:
    """Something that a reader sees, and that was not there before as another thing, fits better."""
    for rival in Ranking(judge.profile, [judge.scene]).candidates():
        [better] = rival.hits
        if better.spot is None or better.fault or judge.is_old_neighbour(better.spot):
            continue
        if better.spot.datum and hit.spot:
            continue
        lead = better.score - (0 if hit.fault else hit.score)
        if better.key != hit.key and better.score > 0 and lead >= OUTDONE:
            return notes.outdone(hit, rival)
        break
    return ""
