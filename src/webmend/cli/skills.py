"""Commands for the project's skills, and for the probes that they are made of."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from webmend.cli.common import (
    JsonOption,
    ProjectOption,
    finish,
    open_project,
    print_json,
    print_new_case,
    print_table,
    say,
)
from webmend.errors import UsageError

if TYPE_CHECKING:
    from webmend.scout.inputs.examples import KnownRecord

app = typer.Typer()
skills = typer.Typer(
    help="List, search, verify and record playbooks for kinds of site.", no_args_is_help=True
)
app.add_typer(skills, name="skills")
ExamplesOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Known-good values: a list of {url, values}.")
]
PROBES = (
    "fetch, consent, login, json_ld, app_state, html, api, render, links, rows, paging, scroll or "
    "sitemap."
)


@skills.command("list")
def list_skills(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """List the skills, where they apply and their last test."""
    from webmend.skills import Library

    library = Library(open_project(project))
    found, complaints = library.all(), library.attention()
    if as_json:
        print_json({"skills": [s.summary() | {"attention": complaints.get(s.name)} for s in found]})
        return
    rows = (
        (s.name, ", ".join(s.playbook.applies), s.playbook.tested.on, complaints.get(s.name))
        for s in found
    )
    print_table(["skill", "applies", "tested", "attention"], rows)


@skills.command()
def search(
    words: Annotated[list[str] | None, typer.Argument(help="What you see, or want.")] = None,
    signal: Annotated[list[str] | None, typer.Option(help="A signal that you observed.")] = None,
    url: Annotated[str | None, typer.Option(help="Observe this page's signals.")] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rank the skills by signals and by text."""
    from webmend.skills import Library, observe

    opened, signals = open_project(project), set(signal or ())
    if not (words or signals or url):
        raise UsageError("there is nothing to search for", "give words, --signal or --url")
    if url:
        from webmend.scout.by_hand import visiting

        with visiting(opened, url) as visitor:
            signals |= observe(visitor, url)
    found = Library(opened).search(" ".join(words or ()), signals)
    if as_json:
        ranked = [skill.summary() | {"score": round(score, 3)} for skill, score in found]
        print_json({"signals": sorted(signals), "skills": ranked})
    else:
        rows = ((s.name, f"{score:.2f}", s.front.description.split(". ")[0]) for s, score in found)
        print_table(["skill", "score", "description"], rows)


@skills.command()
def show(name: str, project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Print one skill's text."""
    from webmend.skills import Library

    skill = Library(open_project(project)).get(name)
    if as_json:
        print_json(skill.summary() | {"text": skill.body})
    else:
        say(skill.markdown().rstrip())


@skills.command()
def verify(
    name: Annotated[str | None, typer.Argument(help="By default, every skill.")] = None,
    url: Annotated[str | None, typer.Argument(help="By default, where it was learnt.")] = None,
    examples: ExamplesOption = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a skill's files, and test it on a known page."""
    from webmend.scout import by_hand
    from webmend.skills import Library

    opened, page = open_project(project), _known(url, examples)
    names = [name] if name else [folder.name for folder in Library(opened).folders()]
    results = [by_hand.verify(opened, one, page) for one in names]
    if as_json:
        print_json({"skills": list(map(asdict, results))})
    else:
        rows = ((r.name, "passed" if r.passed else "FAILED", r.reason) for r in results)
        print_table(["skill", "result", "why"], rows)
    finish(healthy=all(result.passed for result in results))


@skills.command()
def record(
    name: str,
    url: str,
    description: Annotated[str, typer.Option(metavar="TEXT", help="What it does, and when.")],
    check: Annotated[
        list[str], typer.Option(metavar="PROBE", help="A probe to run. Repeat in order.")
    ],
    dead_end: Annotated[list[str] | None, typer.Option(metavar="PROBE=WHY")] = None,
    examples: ExamplesOption = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Open a change with a skill that you worked out by hand. It must pass on this page."""
    from webmend.scout.by_hand import record_skill

    page = _known(url, examples)
    assert page
    opened = open_project(project)
    case = record_skill(opened, name, description, page, check, dead_end or ())
    print_new_case(opened, case, as_json=as_json)
    finish(healthy=case.state == "in_review")


def _known(url: str | None, examples: Path | None) -> "KnownRecord | None":
    """Return the page to test on, with the values of its example or else of the first one."""
    from webmend.scout.inputs.examples import KnownRecord, read_examples

    known = read_examples(examples, url or "", None) if examples else []
    chosen = next((one for one in known if one.url == url), known[0] if known else None)
    return KnownRecord(url, chosen.values if chosen else {}) if url else chosen


@app.command()
def probe(
    name: Annotated[str, typer.Argument(help=PROBES)],
    url: str,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run one of the scout's probes on a page. Exits 1 if it finds nothing."""
    import yaml

    from webmend.scout.by_hand import run_probe

    finding = run_probe(open_project(project), name, url)
    result = {"probe": name} | finding.plain()
    if as_json:
        print_json(result)
    else:
        shown = {key: value for key, value in result.items() if value != {}}
        say(yaml.safe_dump(shown, sort_keys=False, allow_unicode=True, width=200).rstrip())
    finish(healthy=finding.found)
