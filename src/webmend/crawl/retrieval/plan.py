"""Read and check a site's retrieval settings before the first request."""

import os
import re
import ssl
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scrapy.utils.misc import load_object

from webmend.crawl.admission import admitted
from webmend.crawl.retrieval.credentials import remember_credentials, remember_pairs
from webmend.crawl.router import group_of
from webmend.errors import UsageError
from webmend.project import Family, Project
from webmend.project.engines import Engine
from webmend.project.rollout import Rollout
from webmend.project.selectors import Selector
from webmend.project.site import Login, Politeness, Site, default_engines, line_with
from webmend.project.strategy import Strategy
from webmend.secrets import remember, scrub_url

VARIABLE = re.compile(r"\$\{(\w+)\}")
# Callers of single fetches set their own rate, so there is no delay unless robots.txt sets one.
ANY_SITE = Politeness(delay=0, concurrency=4)


@dataclass(frozen=True)
class RetrievalPlan:
    """A plan holds a site's settings with variables expanded, or the defaults for any URL."""

    name: str = ""
    site: Site | None = None
    politeness: Politeness = ANY_SITE
    engines: dict[str, Engine] = field(default_factory=default_engines)
    versions: dict[str, str] = field(
        default_factory=lambda: {name: e.version for name, e in default_engines().items()}
    )
    login: Login | None = None
    start_urls: list[str] = field(default_factory=list)
    rollouts: dict[str, Rollout] = field(default_factory=dict)
    strategies: dict[tuple[str, int], Strategy] = field(default_factory=dict)

    @classmethod
    def load(cls, project: Project, name: str, site: Site | None = None) -> "RetrievalPlan":
        """Load a site's plan. `site` replaces a site file that is not written yet."""
        site = site or project.site(name)
        file = _SiteFile(project.site_path(name), project.root)
        written = {key: engine.over(site) for key, engine in site.engines.items()}
        rollouts, strategies = {}, {}
        for family in site.families:
            track = (own := Family(project, name, family)).strategies
            rollout = rollouts[family] = admitted(own, "strategy")
            for version in rollout.in_use():
                strategies[family, version] = track.load(version, engines=site.engines)
        login = site.login and site.login.model_copy(
            update={"inputs": file.expand(site.login.inputs)}
        )
        engines = {key: file.resolve(engine) for key, engine in written.items()}
        versions = {key: engine.version for key, engine in written.items()}
        start = [file.expand(url) for url in site.start_addresses]
        return cls(
            name, site, site.politeness, engines, versions, login, start, rollouts, strategies
        )

    def covers(self, url: str) -> bool:
        return not self.site or self.site.covers(url)

    def is_login_page(self, url: str) -> bool:
        """Tell whether this is the login URL, allowing an added query such as `?next=...`."""
        return bool(self.login and re.match(rf"{re.escape(self.login.url)}($|[?&#])", url))

    def obeys_robots_at(self, url: str) -> bool:
        """Tell whether robots.txt applies. The login form is exempt, as it is often disallowed."""
        return self.politeness.obey_robots and not self.is_login_page(url)

    def family_of(self, url: str) -> str:
        return (self.site and self.site.family_of(url)) or group_of(url)

    def markers(self, family: str) -> list[Selector]:
        rule = self.site.families.get(family) if self.site else None
        return rule.markers if rule else []

    def versions_for(self, family: str, url: str) -> list[int]:
        """List the strategy versions for a URL, beginning with the one whose slice it is in."""
        if not (rollout := self.rollouts.get(family)):
            return [0]
        if not (canary := rollout.canary):
            return [rollout.stable]
        # The URL is scrubbed as it is for selector canaries, since one change may roll out both.
        both = [canary.version, rollout.stable]
        return both if canary.takes(scrub_url(url)) else both[::-1]

    def scrapy_settings(self) -> dict[str, Any]:
        return {key: value for e in self.engines.values() for key, value in e.settings.items()}


def remember_secrets(project: Project, name: str) -> None:
    """Learn a site's secrets in a process that does not crawl it, if they are set here."""
    with suppress(UsageError):
        for url in RetrievalPlan.load(project, name).start_urls:
            remember_credentials(url)


def start_variables(project: Project, name: str, site: Site) -> dict[str, str]:
    """Read from the environment each `${NAME}` that the site's first requests hold."""
    file = _SiteFile(project.site_path(name), project.root)
    used = [found[0] for url in site.start_urls for found in VARIABLE.finditer(url)]
    used += [variable for request in site.start_requests for variable in request.variables]
    return {variable: file.expand(variable) for variable in used}


@dataclass(frozen=True)
class _SiteFile:
    """This resolves what a site file refers to: variables, certificates and handlers."""

    path: Path
    root: Path

    def resolve(self, engine: Engine) -> Engine:
        engine = engine.model_copy(update=self.expand(dict(engine)))
        remember_credentials(engine.proxy or "")
        remember_pairs(engine.headers | engine.cookies)
        if engine.handler:
            sys.path.append(str(self.root))  # Like `scrapy`, allow a handler in the project.
            try:
                load_object(engine.handler)
            except (ImportError, NameError, ValueError) as error:
                fix = "give the import path of an installed Scrapy download handler"
                raise self._error(f"cannot load the handler: {error}", fix, "handler") from None
        if engine.ca_bundle:
            bundle = str(self.root / engine.ca_bundle)
            try:
                ssl.create_default_context(cafile=bundle)
            except OSError as error:
                problem = f"cannot use {bundle}: {error.strerror}"
                raise self._error(problem, "name a PEM file", "ca_bundle") from None
            engine = engine.model_copy(update={"ca_bundle": bundle})
        return engine

    def expand(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: self.expand(value) for key, value in data.items()}
        return VARIABLE.sub(self._value, data) if isinstance(data, str) else data

    def _value(self, variable: re.Match[str]) -> str:
        if not (value := os.environ.get(variable[1], "").strip("\r\n")):
            problem = f"the environment has no {variable[1]}"
            raise self._error(problem, f"export {variable[1]}=...", variable[0])
        remember(value)
        return value

    def _error(self, problem: str, fix: str, near: str) -> UsageError:
        return UsageError(problem, fix, self.path, line_with(near, self.path))
