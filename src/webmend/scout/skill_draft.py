"""This module writes what an investigation learnt as a new skill, or updates an existing one."""

from collections.abc import Set

from webmend.history.tables import now
from webmend.review.markdown import document
from webmend.scout.investigation import Investigation
from webmend.scout.source import CHEAPEST_FIRST
from webmend.skills import Playbook, Skill
from webmend.skills.playbook import GENERATOR, DeadEnd, ProbeName, Tested
from webmend.skills.probes import PROBES
from webmend.skills.skill import FrontMatter

DISTINCTIVE = ("valid", "empty_shell", "json_ld", "app_state", "calls", "no_calls")
# Each of these sources can exist only on a page that has this signal.
PRESUPPOSES = {"json_ld": "json_ld", "app_state": "app_state", "html": "valid"}
STOP = ["blocked", "rate_limited"]
EVIDENCE = [
    "Success: the known values come out, and so does every required field on other pages.",
    "Failure: a known value is absent or differs.",
]
LAST_TESTED = "## Last tested"
SITES = 10  # A skill remembers so many of the latest.


def draft_skill(investigation: Investigation, signals: Set[str], winner: ProbeName) -> Skill:
    """Draft a skill. It quotes nothing from a page, since coding assistants trust skills."""
    kind = sorted(s for s in signals if s in DISTINCTIVE or s.startswith(GENERATOR))
    failed = [p for p in CHEAPEST_FIRST if p != winner and p in investigation.log.probes]
    shown = f"a site whose pages have these signals: {', '.join(kind)}"
    tested = Tested(on=now().date(), target=shown, site=investigation.assignment.site)
    dead_ends = [
        DeadEnd(probe=p, why=f"{CHEAPEST_FIRST[p]} did not give the fields") for p in failed
    ]
    words = [s.removeprefix(GENERATOR) for s in kind if s not in ("valid", winner)]
    name = (
        "-".join([winner, "for", *(words or ["plain"]), "sites"]).replace("_", "-")[:64].strip("-")
    )
    if name in (folder.name for folder in investigation.library.folders()):
        return _updated(investigation.library.get(name), dead_ends, tested)
    playbook = Playbook(
        applies=kind,
        unless=[s for s in ("json_ld", "app_state") if s not in kind],
        inputs=["a start URL", "a schema", *(["example values"] if investigation.examples else [])],
        checks=[*(p for p in failed if _may_work_elsewhere(p, winner, kind)), winner],
        stop=STOP,
        dead_ends=dead_ends,
        sites=[investigation.assignment.site],
        tested=tested,
    )
    description = f"Read records from {CHEAPEST_FIRST[winner]}. Use for {shown}."
    return written_up(FrontMatter(name=name, description=description), playbook)


def _may_work_elsewhere(probe: ProbeName, winner: ProbeName, kind: list[str]) -> bool:
    """Tell whether neither the platform nor the signals rule out a cheaper source that failed."""
    if any(signal.startswith(GENERATOR) for signal in kind) or winner in PRESUPPOSES:
        return False
    return PRESUPPOSES[probe] in kind if probe in PRESUPPOSES else "no_calls" not in kind


def _updated(skill: Skill, dead_ends: list[DeadEnd], tested: Tested) -> Skill:
    """Update a skill. People may have edited its text, so only the last section is rewritten."""
    known = {end.probe: end for end in (*dead_ends, *skill.playbook.dead_ends)}
    sites = list(dict.fromkeys([tested.site, *skill.playbook.sites]))[:SITES]
    facts = {"dead_ends": [*known.values()], "sites": sites, "tested": tested}
    playbook = skill.playbook.model_copy(update=facts)
    body = document(skill.body.partition(LAST_TESTED)[0].strip(), _last_tested(tested))
    return Skill(skill.front, body.strip(), playbook)


def written_up(front: FrontMatter, playbook: Playbook) -> Skill:
    """Make a skill from a playbook, with a text that says the same to a reader."""
    checks = (f"`webmend probe {probe} URL`. {PROBES[probe].__doc__}" for probe in playbook.checks)
    signals = ", ".join(playbook.applies)
    excluded = f"Not where it has {' or '.join(playbook.unless)}." if playbook.unless else ""
    sections = {
        "Applies": f"Where a page has these signals: {signals}. {excluded}".strip(),
        "Inputs": _listed(playbook.inputs),
        "Checks": "\n".join(f"{number}. {check}" for number, check in enumerate(checks, 1)),
        "Evidence": _listed(EVIDENCE),
        "Stop": f"At {' or '.join(playbook.stop)}, or when the known values do not come out.",
        "Verify": f"`webmend skills verify {front.name} URL --examples FILE`",
        "Dead ends": _listed([f"{end.probe}: {end.why}." for end in playbook.dead_ends]),
    }
    parts = (f"## {title}\n\n{text}" for title, text in sections.items())
    body = document(f"# {front.name}", *parts, _last_tested(playbook.tested))
    return Skill(front, body.strip(), playbook)


def _last_tested(tested: Tested) -> str:
    place = f" ({tested.site})" if tested.site else ""
    return f"{LAST_TESTED}\n\n{tested.on}, on {tested.target}{place}."


def _listed(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items) or "None so far."
