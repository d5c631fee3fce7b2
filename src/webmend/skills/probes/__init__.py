"""The scout, skills, models and people all use this one fixed list of probes."""

from collections.abc import Callable

from webmend.skills.playbook import ProbeName
from webmend.skills.probes import access, calls, navigation, sources
from webmend.skills.probes.result import ProbeResult
from webmend.skills.visitor import Visitor

__all__ = ["PROBES", "ProbeResult"]

PROBES: dict[ProbeName, Callable[[Visitor, str], ProbeResult]] = {
    "fetch": access.fetch,
    "consent": access.consent,
    "login": access.login,
    "json_ld": sources.json_ld,
    "app_state": sources.app_state,
    "html": sources.html,
    "api": calls.api,
    "render": sources.render,
    "links": navigation.links,
    "rows": navigation.rows,
    "paging": navigation.paging,
    "scroll": navigation.scroll,
    "sitemap": navigation.sitemap,
}
