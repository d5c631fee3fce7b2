"""What the proposer found, in words for a reviewer."""

from collections.abc import Sequence

from webmend.fieldtypes.values import Value, plain
from webmend.learn.locations import CandidateLocation
from webmend.learn.ranking import Candidate, Hit, Ranking
from webmend.learn.scorer import CandidateScorer
from webmend.learn.similarity import likeness

REASONS = {
    "recorded_alike": "it holds what was recorded for the same record",
    "data_alike": "the page's title or embedded data agrees",
    "named_in_markup": "its markup names the field",
    "named_in_label": "its label names the field",
    "same_label": "its label is the same",
    "same_names": "its markup is named much as before",
    "text_form": "it has the same shape",
    "headline_distance": "it stands in the same place",
}


def moved(ranking: Ranking, winner: Candidate) -> str:
    pairs = [(j, hit) for j, hit in zip(ranking.scorers, winner.hits, strict=True) if hit.location]
    scorer, hit = max(pairs, key=lambda pair: pair[1].score)
    assert hit.location
    old = ranking.profile.locations
    now = _place(hit.location)
    change = f"moved from {_place(old[0][1])} to {now}" if old else f"found in {now}"
    signals = scorer.signals(hit.location)
    reasons = [reason for name, reason in REASONS.items() if signals.get(name, 0) > 0.7][:3]
    remarks = [f"{change}: {', '.join(reasons)}" if reasons else change]
    if absent := len(winner.hits) - len(pairs):
        remarks.append(f"absent from {absent} of {len(winner.hits)} {_unit(scorer)}")
    remarks += [remark for pair in pairs if (remark := disagreement(*pair))][:1]
    return "; ".join(remarks)


def disagreement(scorer: CandidateScorer, hit: Hit) -> str:
    """How the embedded data that used to hold the value differs from what the page shows."""
    if (
        not hit.location
        or hit.location.datum
        or not scorer.data_matches
        or not scorer.target.is_field
    ):
        return ""
    normalized_list = scorer.normalized_list(hit.location.nodes)
    trust, datum, _ = scorer.data_matches[0]
    if trust < 0.7 or any(
        likeness(normalized_list, said) > 0.4 for _, _, said in scorer.data_matches
    ):
        return ""
    embedded = _shown(scorer.value(datum.nodes[: None if scorer.target.field.many else 1]))
    where = f"on {scorer.scope.page.url} the embedded {'.'.join(datum.keys)}"
    return f"{where} says {embedded}, but the page shows {_shown(hit.value)}"


def nothing(candidates: Sequence[Candidate]) -> str:
    if not candidates:
        return "nothing on the pages holds a value of this kind"
    nearest = candidates[0]
    why = nearest.fault or f"gives {_sample(nearest)}, on too little evidence"
    return f"nothing on the pages looks like it; the nearest, {nearest.selector}: {why}"


def ambiguous(best: Candidate, rival: Candidate) -> str:
    a, b = next((a, b) for a, b in zip(best.hits, rival.hits, strict=True) if a.key != b.key)
    return (
        f"ambiguous: {best.selector} gives {_shown(a.value)} and {rival.selector} gives "
        f"{_shown(b.value)}, on about equal evidence"
    )


def partial(best: Candidate) -> str:
    share = f"{sum(map(bool, best.answer))} of {len(best.hits)}"
    return (
        f"it is required, but the best selector, {best.selector}, finds it in only {share} records"
    )


def fragile(best: Candidate) -> str:
    return f"{_sample(best)} looks right, but only a generated class or a long path leads to it"


def _unit(scorer: CandidateScorer) -> str:
    return "rows" if scorer.scope.row else "pages"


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


def unexplained(candidates: Sequence[Candidate]) -> str:
    nearest = next((candidate for candidate in candidates if any(candidate.answer)), None)
    hint = f"; the nearest, {nearest.selector}, gives {_sample(nearest)}" if nearest else ""
    return f"no lasting selector gives the examples' values{hint}"


def unlike(hit: Hit) -> str:
    return hit.fault or f"it now gives {_shown(hit.value)}, unlike the known-good values"


def outdone(hit: Hit, rival: Candidate) -> str:
    better = f"{rival.selector} gives {_sample(rival)} and fits the known-good pages better"
    return f"it now gives {_shown(hit.value)}, while {better}"
