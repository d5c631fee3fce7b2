"""Listening for callers."""

import socket
from collections.abc import Callable, Sequence

import uvicorn

from webmend.api.app import create_app
from webmend.api.keys import ApiKeys
from webmend.api.service import ServiceRules
from webmend.crawl.guard import is_loopback
from webmend.errors import UsageError
from webmend.project import Project


def serve(
    project: Project,
    host: str,
    port: int,
    *,
    allowed: Sequence[str],
    key_rate: int,
    host_rate: int,
    ready: Callable[[str], None],
) -> None:
    """Serve until interrupted. `ready` is given the server's address once it listens."""
    rules = ServiceRules(allowed, key_rate, host_rate, public=not is_loopback(host))
    has_key = any(not key.revoked for key in ApiKeys(project.state).all())
    if rules.public and not has_key:
        fix = "add one with `webmend keys add NAME`, or leave out --host"
        raise UsageError(f"listening on {host} needs an API key", fix)
    project.policy()
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        problem = f"cannot listen on {shown}:{port}: {error.strerror}"
        raise UsageError(problem, "choose another --port or --host") from None
    with listener:
        # An access log would hold the URLs unscrubbed, and the ledger has every call.
        config = uvicorn.Config(create_app(project, rules), access_log=False, log_level="warning")
        ready(f"http://{shown}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])
