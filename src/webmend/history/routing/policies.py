"""Each site's policy, in immutable versions of which the highest is in force."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import quote, unquote

from pydantic import Field as Setting
from pydantic import ValidationError

from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.routing.decide import FamilyRoute, decide, gather
from webmend.history.tables import Event, now
from webmend.project import Project
from webmend.project.base import Stored, suggest
from webmend.project.files import write_atomically

Routes = dict[str, FamilyRoute]


class RoutingPolicy(Stored):
    site: str
    version: int = 0  # 0 stands for no policy: every family takes the declared order
    created: datetime = Setting(default_factory=now)
    reason: str = ""
    routes: Routes = {}
    held: list[str] = []  # families that were rolled back; updates leave their routes alone
    restores: int | None = None  # the version that a rollback went back to


@dataclass(frozen=True)
class Policies:
    state: Path

    def sites(self) -> list[str]:
        folders = self.state.glob("routing/site-*")
        return sorted(unquote(folder.name.removeprefix("site-")) for folder in folders)

    def current(self, site: str) -> RoutingPolicy:
        return self._read(site, max(self._versions(site), default=0))

    def last_changed(self) -> str:
        """The site whose policy is the newest."""
        if not (policies := [self.current(site) for site in self.sites()]):
            raise UsageError("there is no routing policy yet", "crawl, then run `webmend routes`")
        return max(policies, key=lambda policy: policy.created).site

    def history(self, site: str) -> list[RoutingPolicy]:
        self._existing(site)
        return [self._read(site, version) for version in self._versions(site)]

    def learn(self, learnt: dict[str, Routes]) -> list[RoutingPolicy]:
        """The sites' policies with these routes. One is a new version only if a route changed."""
        policies, events = [], []
        with lock(self.state, "routing"):
            for site, routes in sorted(learnt.items()):
                old = self.current(site)
                new = old.model_copy(update={"routes": _holding(old, routes)})
                changes = _changes(old.routes, new.routes)
                if changes or (routes and not old.version):
                    reason = (
                        _summary(changes) or "the first evidence agrees with the declared order"
                    )
                    new = self._succeed(old, new.routes, reason, old.held)
                    events.append(_event("routes_updated", new, changes))
                policies.append(new)
            Ledger(self.state).append(events)
        return policies

    def rollback(self, site: str, to: int | None = None) -> RoutingPolicy:
        """Go back to an earlier version, and hold the routes that this changes."""
        with lock(self.state, "routing"):
            old = self._existing(site)
            if to is None:
                to = (old.version if old.restores is None else old.restores) - 1
            if to == old.version or to not in (0, *self._versions(site)):
                fix = "see `webmend routes history`; version 0 is the declared order"
                raise UsageError(f"'{site}' has no such earlier routing policy", fix)
            routes = self._read(site, to).routes
            changes = _changes(old.routes, routes)
            held = sorted({*old.held, *changes})
            new = self._succeed(old, routes, f"rolled back to v{to}", held, restores=to)
            Ledger(self.state).add(_event("routes_rolled_back", new, changes))
            return new

    def release(self, site: str) -> RoutingPolicy:
        """End a rollback's hold, so that the next update follows the evidence again."""
        with lock(self.state, "routing"):
            old = self._existing(site)
            if not old.held:
                return old
            new = self._succeed(old, old.routes, f"released {', '.join(old.held)}", [])
            Ledger(self.state).add(_event("routes_released", new, {}))
            return new

    def _succeed(
        self,
        old: RoutingPolicy,
        routes: Routes,
        reason: str,
        held: list[str],
        restores: int | None = None,
    ) -> RoutingPolicy:
        new = RoutingPolicy(
            site=old.site,
            version=old.version + 1,
            reason=reason,
            routes=routes,
            held=held,
            restores=restores,
        )
        path = self._folder(new.site) / f"v{new.version}.json"
        write_atomically(path, new.model_dump_json(indent=1).encode())
        return new

    def _existing(self, site: str) -> RoutingPolicy:
        if site not in (known := self.sites()):
            raise UsageError(f"'{site}' has no routing policy", suggest(site, known))
        return self.current(site)

    def _folder(self, site: str) -> Path:
        return self.state / "routing" / f"site-{quote(site, safe='')}"

    def _versions(self, site: str) -> list[int]:
        numbers = (path.stem[1:] for path in self._folder(site).glob("v*.json"))
        return sorted(int(number) for number in numbers if number.isdecimal())

    def _read(self, site: str, version: int) -> RoutingPolicy:
        if not version:
            return RoutingPolicy(site=site)
        path = self._folder(site) / f"v{version}.json"
        try:
            return RoutingPolicy.model_validate_json(path.read_bytes())
        except ValidationError as error:
            fix = "delete the file; `webmend routes update` learns the policy again"
            raise UsageError(error.errors()[0]["msg"], fix, path) from None


def update_routes(
    project: Project, site: str | None = None, *, at: datetime | None = None
) -> list[RoutingPolicy]:
    """Bring one site's policy, or every site's, up to date. They come with today's evidence."""
    rules, policies = project.policy().routing, Policies(project.state)
    evidence = gather(Ledger(project.state), rules, site, at or now())
    sites = {*evidence, *policies.sites()} if site is None else {site}
    return policies.learn(
        {
            name: {family: decide(seen, rules.patience) for family, seen in evidence[name].items()}
            for name in sites
        }
    )


def _holding(old: RoutingPolicy, learnt: Routes) -> Routes:
    """The learnt routes, except that a held family keeps its own beside the new evidence."""
    routes = dict(learnt)
    for family in old.held:
        kept = old.routes.get(family, FamilyRoute(reason=""))
        wanted = learnt.get(family, kept)
        reason = f"held by a rollback; the evidence favours {wanted}"
        routes[family] = kept.model_copy(update={"reason": reason, "evidence": wanted.evidence})
    return routes


def _changes(old: Routes, new: Routes) -> dict[str, str]:
    none = FamilyRoute(reason="")
    pairs = {name: (old.get(name, none), new.get(name, none)) for name in sorted({*old, *new})}
    return {name: f"{was} -> {to}" for name, (was, to) in pairs.items() if str(was) != str(to)}


def _summary(changes: dict[str, str], shown: int = 3) -> str:
    lines = [f"{family}: {change}" for family, change in changes.items()]
    more = f"; and {len(lines) - shown} more" if len(lines) > shown else ""
    return "; ".join(lines[:shown]) + more


def _event(kind: str, policy: RoutingPolicy, changes: dict[str, str]) -> Event:
    detail = {"version": policy.version, "changes": changes}
    return Event(kind=kind, reason=policy.reason, site=policy.site, detail=detail)
