"""A person's candidate may hold strategies, selectors, patterns and start URLs, in any case."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from webmend.errors import UsageError
from webmend.history.cases import Case
from webmend.project import Family, Project, yamlfile
from webmend.project.addresses import Addresses
from webmend.project.base import Model, Name, OneOrMany, Pattern, Stored, suggest
from webmend.project.selectors import Selectors
from webmend.project.site import Site, WebAddress, line_with
from webmend.project.strategy import Strategy
from webmend.repair.strategy.gate import Hypothesis
from webmend.repair.strategy.model import BY_HAND, read_candidate
from webmend.repair.submission import Submission


class FamilyChange(Model):
    match: Pattern | None = None
    strategy: dict[str, Any] | None = None
    selectors: dict[str, Any] | None = None


class SiteChange(Stored):
    start_urls: Annotated[list[WebAddress], OneOrMany] = []
    families: dict[Name, FamilyChange] = {}


@dataclass(frozen=True)
class GivenChange:
    site: Site
    hypotheses: dict[str, Hypothesis] = field(default_factory=dict)  # by family


def is_only_selectors(candidate: Submission) -> bool:
    """Tell whether a file is for the selector gate, which also explains one that is nothing."""
    keys = yamlfile.load(candidate.path, dict[str, Any]).keys() - {"format"}
    is_selectors = not keys.isdisjoint({"layouts", "answers"})
    return is_selectors or keys.isdisjoint(
        {"hypothesis", *Strategy.model_fields, *Site.model_fields}
    )


def read_change(project: Project, case: Case, candidate: Submission) -> GivenChange:
    path, site = candidate.path, project.site(case.site)
    keys = yamlfile.load(path, dict[str, Any]).keys()
    if "layouts" in keys:
        parts = {case.family: FamilyChange(selectors=yamlfile.load(path, dict[str, Any]))}
        return GivenChange(site, _hypotheses(project, case, candidate, parts, nested=False))
    if keys.isdisjoint({"start_urls", "families"}):
        given = Hypothesis(candidate.author, *read_candidate(path, site))
        return GivenChange(site, {case.family: given})
    change = _from_a_site_file(candidate, site) or yamlfile.load(path, SiteChange)
    for name in change.families.keys() - site.families.keys():
        problem = f"the site has no family '{name}'"
        raise UsageError(problem, suggest(name, site.families), path, line_with(name, path))
    for url in (url for url in change.start_urls if not site.covers(url)):
        fix = "add it to hosts: in the site file first"
        raise UsageError(f"{url} is not on the site's hosts", fix, path, line_with(url, path))
    patterns = {name: part.match for name, part in change.families.items() if part.match}
    addresses = Addresses(start_urls=change.start_urls or site.start_urls, patterns=patterns)
    return GivenChange(addresses.on(site), _hypotheses(project, case, candidate, change.families))


def _from_a_site_file(candidate: Submission, site: Site) -> SiteChange | None:
    """Take the addresses from an edited copy of the site file, if that is what the file is."""
    try:
        edited = yamlfile.load(candidate.path, Site)
    except UsageError:
        return None
    addresses, given = Addresses.of(edited), edited.model_fields_set - {"start_urls", "families"}
    for key in sorted(key for key in given if getattr(edited, key) != getattr(site, key)):
        fix = "change it in the site file itself; a candidate changes start_urls and match only"
        raise UsageError(f"{key} differs from the site file's", fix, candidate.path)
    families = {name: FamilyChange(match=match) for name, match in addresses.patterns.items()}
    return SiteChange(start_urls=addresses.start_urls, families=families)


def _hypotheses(
    project: Project,
    case: Case,
    candidate: Submission,
    parts: dict[str, FamilyChange],
    *,
    nested: bool = True,
) -> dict[str, Hypothesis]:
    found = {}
    for name, part in parts.items():
        family, keys = Family(project, case.site, name), ("families", name)
        strategy, selectors = family.strategy(), None
        if part.strategy is not None:
            context = {"engines": project.site(case.site).engines}
            strategy = yamlfile.load(candidate.path, Strategy, context, at=(*keys, "strategy"))
        if part.selectors is not None:
            at, fields = (*keys, "selectors") if nested else (), family.schema().fields
            selectors = yamlfile.load(candidate.path, Selectors, {"fields": fields}, at=at)
        if part.strategy is not None or selectors:
            found[name] = Hypothesis(candidate.author, BY_HAND, strategy, selectors=selectors)
    return found
