"""This module writes the messages that tell a reviewer what was found, or why nothing was."""

from collections.abc import Sequence

from webmend.fieldtypes.values import Value, plain
from webmend.learn.locations import CandidateLocation
from webmend.learn.ranking import Candidate, Hit, Ranking
from webmend.learn.scorer import CandidateScorer
from webmend.learn.similarity import likeness

NO_ROWS = "no selector was found for the rows that hold it"
STRONG_SIGNAL, MAX_REASONS = 0.7, 3
# Embedded data is reported to disagree when it is this trusted and no more alike than this.
TRUSTED_DATA, DISAGREEING_LIKENESS = 0.7, 0.4
REASONS = {
    "recorded_alike": "it matches the value recorded for the same record",
    "data_alike": "the page's title or embedded data agrees",
    "named_in_markup": "its markup names the field",
    "named_in_label": "its label names the field",
    "same_label": "its label is unchanged",
    "same_names": "its classes and ids are similar to the old ones",
    "text_form": "its text has the same format",
    "headline_distance": "it is in about the same position",
}


def moved(ranking: Ranking, winner: Candidate) -> str:
    pairs = [(s, hit) for s, hit in zip(ranking.scorers, winner.hits, strict=True) if hit.location]
    scorer, hit = max(pairs, key=lambda pair: pair[1].score)
    assert hit.location
    old = ranking.profile.locations
    now = _place(hit.location)
    change = f"moved from {_place(old[0][1])} to {now}" if old else f"found in {now}"
    signals = scorer.signals(hit.location)
    reasons = [text for name, text in REASONS.items() if signals.get(name, 0) > STRONG_SIGNAL]
    remarks = [f"{change}: {', '.join(reasons[:MAX_REASONS])}" if reasons else change]
    if absent := len(winner.hits) - len(pairs):
        unit = "rows" if scorer.scope.row else "pages"
        remarks.append(f"absent from {absent} of {len(winner.hits)} {unit}")
    remarks += [remark for pair in pairs if (remark := disagreement(*pair))][:1]
    return "; ".join(remarks)


def disagreement(scorer: CandidateScorer, hit: Hit) -> str:
    """Describe how the embedded data differs from what the page shows, or return ""."""
    matches = scorer.data_matches
    if not (hit.location and matches and scorer.target.is_field) or hit.location.datum:
        return ""
    shown, (trust, datum, _) = scorer.values(hit.location.nodes), matches[0]
    agreement = max(likeness(shown, match.values) for match in matches)
    if trust < TRUSTED_DATA or agreement > DISAGREEING_LIKENESS:
        return ""
    embedded = _shown(scorer.value(scorer.target.used(datum.nodes)))
    where = f"on {scorer.scope.page.url} the embedded {'.'.join(datum.keys)}"
    return f"{where} says {embedded}, but the page shows {_shown(hit.value)}"


def not_found(candidates: Sequence[Candidate]) -> str:
    if not candidates:
        return "no selector was found, because the pages hold no value of this type"
    closest = candidates[0]
    why = closest.fault or f"gives {_sample(closest)}, but too little suggests that this is right"
    return f"no selector was found. The closest, {closest.selector}, {why}"


def not_reproduced(candidates: Sequence[Candidate]) -> str:
    closest = next((candidate for candidate in candidates if any(candidate.answer)), None)
    hint = f". The closest, {closest.selector}, gives {_sample(closest)}" if closest else ""
    return f"no stable selector gives the examples' values{hint}"


def ambiguous(best: Candidate, rival: Candidate) -> str:
    a, b = next((a, b) for a, b in zip(best.hits, rival.hits, strict=True) if a.key != b.key)
    return (
        f"ambiguous: {best.selector} gives {_shown(a.value)} and {rival.selector} gives "
        f"{_shown(b.value)}, and neither is clearly better"
    )


def partial(best: Candidate) -> str:
    share = f"{sum(map(bool, best.answer))} of {len(best.hits)} records"
    return f"it is required, but the best selector, {best.selector}, finds it in only {share}"


def fragile(best: Candidate) -> str:
    return f"{_sample(best)} was found, but selecting it needs a generated class or a long path"


def unlike(hit: Hit) -> str:
    why = hit.fault or f"gives {_shown(hit.value)}, which is unlike the known-good values"
    return f"the selector now {why}"


def better_rival(hit: Hit, rival: Candidate) -> str:
    better = f"{rival.selector} gives {_sample(rival)} and fits the known-good pages better"
    return f"the selector now gives {_shown(hit.value)}, while {better}"


def _place(location: CandidateLocation) -> str:
    element = location.nodes[0].element
    if location.datum:
        return f"the data at {'.'.join(location.datum.keys[-3:]) or 'its root'}"
    if element is None:
        return "the page's text"
    marks = [(n, v) for n in ("id", "itemprop", "class") if (v := element.get(n))][:1]
    return f"<{element.tag!s}" + "".join(f' {name}="{value[:40]}"' for name, value in marks) + ">"


def _sample(candidate: Candidate) -> str:
    return _shown(next(hit.value for hit in candidate.hits if hit.key))


def _shown(value: Value | None) -> str:
    data = plain(value.value) if value else None
    if isinstance(data, list):
        return f"{len(data)} item{'s' * (len(data) > 1)} (first: {str(data[0])[:40]!r})"
    return "nothing" if data is None else repr(str(data)[:60])
