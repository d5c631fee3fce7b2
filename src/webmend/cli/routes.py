"""Commands that show and change which engine each family tries first."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from webmend.cli.common import JsonOption, ProjectOption, open_project, print_json, print_table, say

if TYPE_CHECKING:
    from webmend.history.routing import Policies, RoutingPolicy

NO_SITE = "-"  # Fetches outside every site are stored under the site "".

app = typer.Typer()
routes = typer.Typer()
app.add_typer(routes, name="routes")
SitesArgument = Annotated[str | None, typer.Argument(help="By default every site.")]
SiteArgument = Annotated[
    str | None,
    typer.Argument(help="By default the site whose policy changed last; - for URLs of no site."),
]


@routes.callback(invoke_without_command=True)
def explain(
    context: typer.Context,
    site: Annotated[str | None, typer.Option(help="Only this site.")] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show which engine each family tries first, with the evidence."""
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"project": project, "as_json": as_json}}
        return
    policies = _updated(project, site)
    if as_json:
        _present(policies, as_json)
    else:
        for policy in policies:
            _explain(policy)


@routes.command()
def update(
    site: SitesArgument = None, project: ProjectOption = None, as_json: JsonOption = False
) -> None:
    """Update the policies from the ledger now. Every crawl does so before it starts."""
    _present(_updated(project, site), as_json)


@routes.command()
def history(
    site: SitesArgument = None, project: ProjectOption = None, as_json: JsonOption = False
) -> None:
    """List the versions of the policies."""
    store = _store(project)
    sites = store.sites() if site is None else [_stored_name(site)]
    _present([version for name in sites for version in store.history(name)], as_json)


@routes.command()
def rollback(
    site: SiteArgument = None,
    to: Annotated[int | None, typer.Option(help="A version; 0 is the declared order.")] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Go back to the previous policy, and hold its routes until `release`."""
    store = _store(project)
    policy = store.rollback(store.last_changed() if site is None else _stored_name(site), to)
    _present([policy], as_json)
    if policy.held:
        say(f"Held until `webmend routes release {policy.site or NO_SITE}`.", progress=True)


@routes.command()
def release(
    site: SiteArgument = None, project: ProjectOption = None, as_json: JsonOption = False
) -> None:
    """End a rollback's hold, and follow the evidence again."""
    store = _store(project)
    policy = store.release(store.last_changed() if site is None else _stored_name(site))
    _present(_updated(project, policy.site), as_json)


def _stored_name(site: str) -> str:
    return "" if site == NO_SITE else site


def _store(folder: Path | None) -> "Policies":
    from webmend.history.routing import Policies

    return Policies(open_project(folder).state)


def _updated(folder: Path | None, site: str | None) -> list["RoutingPolicy"]:
    from webmend.history.routing import update_routes

    project = open_project(folder)
    policies = update_routes(project, site and _stored_name(site))
    if not (learnt := [policy for policy in policies if policy.version]):
        if site and site != NO_SITE:
            project.site(site)  # This raises with a suggestion if the name is misspelt.
        say("No evidence yet: engines are tried in the declared order.", progress=True)
    return learnt


def _present(policies: list["RoutingPolicy"], as_json: bool) -> None:
    if as_json:
        print_json({"policies": [policy.model_dump(mode="json") for policy in policies]})
    elif policies:
        rows = [
            (p.site or NO_SITE, f"v{p.version}", f"{p.created:%F %R}", ", ".join(p.held), p.reason)
            for p in policies
        ]
        print_table(("site", "policy", "since (UTC)", "held", "reason"), rows)


def _explain(policy: "RoutingPolicy") -> None:
    say(f"{policy.site or 'URLs of no site'}: policy v{policy.version} of {policy.created:%F %R}\n")
    header = ("family", "engine", "", "valid", "rate", "95% interval", "cost a valid page")
    rows = [
        (
            family,
            seen.engine,
            "last" if seen.engine in route.demoted else "best" * (seen.engine == route.engine),
            f"{seen.valid:.0f} of {seen.attempts:.0f}",
            f"{seen.rate:.0%}",
            f"{seen.low:.0%} to {seen.high:.0%}",
            "-" if seen.cost_per_valid is None else f"{seen.cost_per_valid:.2f}",
        )
        for family, route in policy.routes.items()
        for seen in route.evidence
    ]
    print_table(header, rows)
    say()
    for family, route in policy.routes.items():
        say(f"{family}: {route} ({route.reason})")
    say()
