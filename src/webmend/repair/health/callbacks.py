"""These checks judge one run of a watched callback."""

from collections import Counter
from collections.abc import Iterator

from webmend.extract.results import CALLBACK, FOLLOW, ROWS
from webmend.history.baselines import baseline_of
from webmend.history.cases import Alarm
from webmend.history.tables import Run, Visit
from webmend.project import Project
from webmend.project.policy import Thresholds
from webmend.repair.health.comparison import paired
from webmend.repair.health.shifts import value_shifts
from webmend.repair.watched.changes import (
    Changes,
    displaced_fields,
    is_many,
    lost_fields,
    other_texts,
)
from webmend.repair.watched.opinion import misread_fields, moved_fields
from webmend.repair.watched.output import CallbackOutput, watched_families


def watched_alarms(project: Project, run: Run) -> Iterator[Alarm]:
    limits = project.policy().thresholds
    for family in watched_families(project, run):
        baseline = baseline_of(family, run.started, run.run)
        least = (1 - limits.lost_share) * baseline.pages if baseline else 0
        shrunk = run.state == "complete" and run.pages < least
        before = CallbackOutput(family, baseline.run if baseline else "")
        changes = Changes(CallbackOutput(family, run.run, before), before)
        alarms = [*_without_items(changes, limits), *_lost_links(changes, shrunk=shrunk)]
        alarms += [*lost_fields(changes, limits), *other_texts(changes, limits)]
        alarms += displaced_fields(changes, limits)
        # Missing values are judged above, where a sale or sold-out products can excuse them.
        shifts = value_shifts(changes.now, before, paired(before, changes.now), limits)
        alarms += [a for a in shifts if a.target in changes.fields and a.rule != "fill_dropped"]
        yield from alarms
        yield from misread_fields(changes, settled={alarm.target for alarm in alarms})


def _without_items(changes: Changes, limits: Thresholds) -> Iterator[Alarm]:
    """Yield alarms for a callback that raises or yields too little, those for its fields first."""
    if alarm := _raising(changes, limits) or _yielding_less(changes, limits):
        visits = (changes.visits[url] for url in alarm.urls)
        yield from moved_fields(changes, changes.now.pages(visits))
        yield alarm


def _raising(changes: Changes, limits: Thresholds) -> Alarm | None:
    """Report more exceptions than usual. A spider that always had a few still gets a baseline."""
    known, pages = changes.before.visits, len(changes.visits)
    usual = sum(bool(v.problems) for v in known.values()) / len(known) if known else 0.5
    raising = [v for v in changes.visits.values() if v.problems]
    fresh = [v for v in raising if not (v.url in known and known[v.url].problems)]
    if not (fresh and is_many(len(fresh), pages, limits) and len(raising) > usual * pages):
        return None
    [(reason, _)] = Counter(visit.problems[0]["reason"] for visit in fresh).most_common(1)
    detail = f"fails on {len(raising)} of {pages} pages ({reason})"
    return changes.now.alarm(CALLBACK, "callback_raises", detail, (visit.url for visit in fresh))


def _yielding_less(changes: Changes, limits: Thresholds) -> Alarm | None:
    known = changes.before.visits
    always = bool(known) and all(visit.records for visit in known.values())

    def expected(visit: Visit) -> int:
        return known[visit.url].records if visit.url in known else int(always)

    expecting = [visit for visit in changes.visits.values() if expected(visit)]
    fewer = [visit.url for visit in expecting if visit.records * 4 < expected(visit)]
    fewer = [url for url in fewer if not changes.was_approved(url)]
    if not (fewer and is_many(len(fewer), len(expecting), limits)) or changes.have_sold_out(fewer):
        return None
    detail = f"{len(fewer)} of the {len(expecting)} pages that should give items give almost none"
    return changes.now.alarm(ROWS, "rows_lost", detail, fewer)


def _lost_links(changes: Changes, *, shrunk: bool) -> Iterator[Alarm]:
    """Report lost requests. Rules mix menus and paging, so a few count only in a shrunk crawl."""
    known = changes.before.visits
    pairs = [
        (known[url], v) for url, v in changes.visits.items() if url in known and not v.problems
    ]
    for name in sorted({name for former, _ in pairs for name in former.links}):
        counts = {
            v.url: (old.links[name], v.links.get(name, 0)) for old, v in pairs if name in old.links
        }
        fewer = [url for url, (had, has) in counts.items() if has < (had if shrunk else 1)]
        fewer = [url for url in fewer if not changes.was_approved(url, name)]
        if fewer and len(fewer) * 2 >= len(counts) and (shrunk or len(counts) > 1):
            had, has = map(sum, zip(*counts.values(), strict=True))
            detail = f"{has} requests from the {len(counts)} pages that gave {had} in the baseline"
            yield changes.now.alarm(FOLLOW + name, "links_lost", detail, fewer)
