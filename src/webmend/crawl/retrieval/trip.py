"""One attempt on its way: its settings, and what it gathers."""

from collections.abc import Callable
from dataclasses import dataclass, field

from webmend.crawl.retrieval.cookies import Cookies
from webmend.crawl.retrieval.results import CapturedCall
from webmend.project.engines import TIMEOUTS, Engine

Guard = Callable[[str], str | None]  # why a URL must not be requested, if it must not

TRIP, ADMIT = "webmend_trip", "webmend_admit"  # what the browser finds in Request.meta


@dataclass
class Trip:
    name: str
    engine: Engine
    cookies: Cookies
    delay: float = 0.0
    deadline: float | None = None  # for its turn to come
    for_robots: bool = False
    conditions: dict[str, str] = field(default_factory=dict)  # hold for the first address only
    requests: int = 0
    seconds: float = 0.0  # without the time spent waiting for its turn
    api_calls: list[CapturedCall] = field(default_factory=list)

    @property
    def timeout(self) -> float:
        return self.engine.timeout or TIMEOUTS[self.engine.kind]

    def errand(self, *, for_robots: bool = False) -> "Trip":
        """A trip with the same connection, for something that needs no browser."""
        name, engine = self.name, self.engine
        if engine.kind == "browser":
            plain = {"kind": "http", "cost": 1.0}
            name, engine = f"{name}:http", engine.model_copy(update=plain)
        return Trip(name, engine, self.cookies, for_robots=for_robots)
