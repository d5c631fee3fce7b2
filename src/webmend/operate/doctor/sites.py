"""Site files that load, but cannot do what they say."""

import os
import re
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

import regex

from webmend.crawl.retrieval.plan import VARIABLE, RetrievalPlan
from webmend.errors import UsageError
from webmend.operate.doctor.diagnoses import Diagnoses
from webmend.project import Family, Project
from webmend.project.base import suggest
from webmend.project.site import Site, line_with
from webmend.repair.watched.output import watched_spiders

# The plain characters that an anchored pattern starts with, less one that a quantifier follows.
FIXED_START = re.compile(r"\^((?:[\w/=-](?![?*{]))*)[^|]*")
LOOKS_AHEAD = re.compile(r"\$|\\[bBZz]|\(\?[=!]")


def readable_sites(project: Project) -> dict[str, Site]:
    sites = {}
    for name in project.site_names():
        with suppress(UsageError):
            sites[name] = project.site(name)
    return sites


def python_spiders(project: Project) -> set[str]:
    with suppress(UsageError, OSError):  # the check of the state reports it
        return watched_spiders(project)
    return set()


def families(project: Project, findings: Diagnoses) -> None:
    """Each declared family can get pages and has files, and each one with files is declared."""
    sites, watched = readable_sites(project), python_spiders(project)
    for name, site in sites.items():
        for rule in site.families:
            _declared(Family(project, name, rule), site, findings)
    for family in project.versioned_families():
        folder = next(t.folder for t in (family.selectors, family.strategies) if t.folder.exists())
        if (own := sites.get(family.site)) and family.name not in own.families:
            problem = f"spiders/{family.site}.yaml has no family '{family.name}'"
            fix = f"add it under families:, or: {suggest(family.name, own.families)}"
            findings.add("fault", problem, fix, folder)
        elif not (project.site_path(family.site).exists() or family.site in watched):
            problem = f"there is no spiders/{family.site}.yaml, so only a Python spider can use it"
            close = get_close_matches(family.site, project.site_names(), n=1, cutoff=0.75)
            fix = f"did you mean '{close[0]}'?" if close else "if none does, write that file"
            findings.add("note", problem, fix, folder)


def _declared(family: Family, site: Site, findings: Diagnoses) -> None:
    path, pattern = family.project.site_path(family.site), site.families[family.name].match
    line = line_with(f" {family.name}:", path)
    earlier = list(site.families)[: list(site.families).index(family.name)]
    if taker := next((n for n in earlier if _hides(site.families[n].match, pattern)), None):
        problem = f"family '{family.name}' gets no page: '{taker}' comes first and takes them all"
        findings.add("fault", problem, f"move it above '{taker}'", path, line)
    elif not _start(pattern).startswith("/"):
        problem = f"family '{family.name}' gets no page: a path starts with /"
        fix = "match the URL's path and query, without its host, such as ^/p/"
        findings.add("fault", problem, fix, path, line)
    elif not family.selectors.folder.exists():
        problem = f"family '{family.name}' has no selectors, so its pages give nothing"
        fix = f"write {family.project.relative(family.selectors.path(1))}"
        findings.add("note", problem, fix, path, line)


def _start(pattern: str) -> str:
    """What every path that the pattern is found in must start with."""
    found = FIXED_START.fullmatch(pattern)
    return (found and found[1]) or "/"


def _hides(first: str, second: str) -> bool:
    """Only where that is certain: the first pattern is content with how the second must start."""
    with suppress(TimeoutError):
        found = not LOOKS_AHEAD.search(first) and regex.search(first, _start(second), timeout=1)
        return first == second or bool(found)
    return False


def surroundings(project: Project, findings: Diagnoses) -> None:
    """What the files point to: variables, certificates and download handlers."""
    for name, site in readable_sites(project).items():
        if _variables_are_set(site.model_dump_json(), project.site_path(name), findings):
            findings.attempt(RetrievalPlan.load, project, name)
    addresses = " ".join(webhook.url for webhook in project.policy().webhooks)
    _variables_are_set(addresses, project.root / "repair" / "policy.yaml", findings)


def _variables_are_set(text: str, path: Path, findings: Diagnoses) -> bool:
    unset = [name for name in VARIABLE.findall(text) if not os.environ.get(name)]
    for name in unset:
        line = line_with(f"${{{name}}}", path)
        findings.add("fault", f"the environment has no {name}", f"export {name}=...", path, line)
    return not unset
