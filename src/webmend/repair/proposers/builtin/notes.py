"""What the proposer found, in words for a reviewer."""

from collections.abc import Sequence

from webmend.extract import Value
from webmend.extract.results import plain
from webmend.repair.proposers.builtin.candidates import Candidate, Hit
from webmend.repair.proposers.builtin.evidence.judge import Judge
from webmend.repair.proposers.builtin.evidence.spots import Spot
from webmend.repair.proposers.builtin.pages.gists import likeness
from webmend.repair.proposers.builtin.ranking import Ranking

REASONS = {
    "recorded": "it holds what was recorded for the same record",
    "witness": "the page's title or embedded data agrees",
    "named": "its markup names the field",
    "labelled": "its label names the field",
    "label": "its label is the same",
    "names": "its markup is named much as before",
    "form": "it has the same shape",
    "place": "it stands in the same place",
}


def moved(ranking: Ranking, winner: Candidate) -> str:
    pairs = [(j, hit) for j, hit in zip(ranking.judges, winner.hits, strict=True) if hit.spot]
    judge, hit = max(pairs, key=lambda pair: pair[1].score)
    assert hit.spot
    old = ranking.profile.spots
    now = _place(hit.spot)
    change = f"moved from {_place(old[0][1])} to {now}" if old else f"found in {now}"
    signals = judge.signals(hit.spot)
    reasons = [reason for name, reason in REASONS.items() if signals.get(name, 0) > 0.7][:3]
    remarks = [f"{change}: {', '.join(reasons)}" if reasons else change]
    if absent := len(winner.hits) - len(pairs):
        remarks.append(f"absent from {absent} of {len(winner.hits)} {_unit(judge)}")
    remarks += [remark for pair in pairs if (remark := disagreement(*pair))][:1]
    return "; ".join(remarks)


def disagreement(judge: Judge, hit: Hit) -> str:
    """How the embedded data that used to hold the value differs from what the page shows."""
    if not hit.spot or hit.spot.datum or not judge.witnesses or not judge.target.is_field:
        return ""
    gists = judge.gists(hit.spot.nodes)
    trust, datum, _ = judge.witnesses[0]
    if trust < 0.7 or any(likeness(gists, said) > 0.4 for _, _, said in judge.witnesses):
        return ""
    embedded = _shown(judge.value(datum.nodes[: None if judge.target.field.many else 1]))
    where = f"on {judge.scene.page.url} the embedded {'.'.join(datum.keys)}"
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


def _unit(judge: Judge) -> str:
    return "rows" if judge.scene.row else "pages"


def _place(spot: Spot) -> str:
    element = spot.nodes[0].element
    if spot.datum:
        return f"the data at {'.'.join(spot.datum.keys[-3:]) or 'its root'}"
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
