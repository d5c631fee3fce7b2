"""Routing on simulated families, with the product's own ledger, SQL and router.

python benchmarks/routing.py [--families 200] [--seed 1]
"""

import argparse
import random
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas

from webmend.crawl.router import Router
from webmend.history.ledger import Ledger
from webmend.history.routing import update_routes
from webmend.history.tables import Attempt
from webmend.project import Project

COSTS = {"http": 1.0, "browser": 60.0}
KINDS = {"plain": 60, "scripted": 15, "starts": 10, "stops": 5, "mixed": 5, "outage": 5}  # percent
CHANCE = 0.02
TRIES = 3  # of one engine, while its failures are transient
START = datetime(2026, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Family:
    name: str
    kind: str
    day: int  # on which it changes or is down
    scripted: frozenset[int]  # the pages that need a browser, if it is mixed

    def needs_browser(self, day: int, page: int) -> bool:
        match self.kind:
            case "starts":
                return day >= self.day
            case "stops":
                return day < self.day
            case "mixed":
                return page in self.scripted
        return self.kind == "scripted"


@dataclass
class Score:
    cost: float = 0
    wrong: int = 0  # HTTP where it cannot work, or a browser where HTTP would have
    valid: int = 0


Observer = Callable[[str, str, str], None]


def retrieve(
    family: Family, day: int, page: int, luck: int, engines: list[str], score: Score, tell: Observer
) -> None:
    """One page, as a crawl treats it. `luck` is how many transient failures each engine meets."""
    needed = "browser" if family.needs_browser(day, page) else "http"
    down = family.kind == "outage" and day == family.day
    for engine in engines:
        for attempt in range(TRIES):
            if down or attempt < luck:
                outcome = "server_error" if down else "timeout"
            else:
                outcome = "valid" if engine in (needed, "browser") else "empty_shell"
            score.cost += COSTS[engine]
            score.wrong += engine != needed
            tell(family.name, engine, outcome)
            if outcome in ("valid", "empty_shell"):
                break
        if outcome != "empty_shell":
            score.valid += outcome == "valid"
            return


def draw_families(count: int, days: int, pages: int, rng: random.Random) -> list[Family]:
    kinds = [kind for kind, percent in KINDS.items() for _ in range(count * percent // 100)]
    return [
        Family(
            f"{kind}{n}",
            kind,
            rng.randrange(1, days),
            frozenset(rng.sample(range(pages), pages * 3 // 10)),
        )
        for n, kind in enumerate(kinds)
    ]


def simulate(project: Project, count: int, days: int, pages: int, seed: int) -> dict[str, Score]:
    """Every way of routing meets the same pages and the same chance failures."""
    rng = random.Random(seed)
    families = draw_families(count, days, pages, rng)
    scores = {
        name: Score() for name in ("oracle", "webmend", "always HTTP first", "always browser")
    }
    attempts: list[tuple[str, str, str]] = []

    def learn(*attempt: str) -> None:
        router.observe(*attempt)
        attempts.append(attempt)

    def ignore(*_: str) -> None:
        pass

    for day in range(days):
        today = START + timedelta(days=day)
        (policy,) = update_routes(project, "simulated", at=today)
        router = Router(policy, project.policy().routing)
        for family in families:
            for page in range(pages):
                luck = 0
                while rng.random() < CHANCE:
                    luck += 1
                best = ["browser" if family.needs_browser(day, page) else "http"]
                routed = router.order(family.name, f"/{family.name}/{page}", COSTS).engines
                for score, engines, tell in zip(
                    scores.values(),
                    (best, routed, ["http", "browser"], ["browser"]),
                    (ignore, learn, ignore, ignore),
                    strict=True,
                ):
                    retrieve(family, day, page, luck, engines, score, tell)
        write_day(project, today, attempts)
        attempts.clear()
    return scores


def write_day(project: Project, today: datetime, attempts: list[tuple[str, str, str]]) -> None:
    """In bulk, since a row object for each attempt would take minutes."""
    frame = pandas.DataFrame(attempts, columns=["family", "engine", "outcome"])
    ledger = Ledger(project.state)
    with ledger.connect(Attempt) as connection:
        connection.register("frame", frame.reset_index(names="n"))
        connection.execute(
            f"""COPY (FROM attempts WHERE false UNION ALL BY NAME
                SELECT family, engine, outcome, 'simulated' AS site, 'a1' AS engine_version,
                       0 AS strategy, if(engine = 'http', 1, 60) AS cost,
                       TIMESTAMPTZ '{today}' + to_milliseconds(n) AS time FROM frame
            ) TO '{ledger.folder / Attempt.table}/{today:%F}.parquet'"""
        )


def report(scores: dict[str, Score]) -> bool:
    oracle, ours, naive = scores["oracle"], scores["webmend"], scores["always HTTP first"]
    print("| Routing | Cost, against the oracle's | Wrong-engine attempts | Valid pages |")
    print("|---|--:|--:|--:|")
    for name, score in scores.items():
        print(f"| {name} | {score.cost / oracle.cost:.3f} | {score.wrong:,} | {score.valid:,} |")
    print(f"\nwrong-engine attempts, against always HTTP first: {ours.wrong / naive.wrong:.3f}")
    cheap = ours.cost <= 1.05 * oracle.cost
    return cheap and ours.wrong <= naive.wrong / 5 and ours.valid >= naive.valid


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        met = report(simulate(Project(Path(folder)), options.families, 60, 200, options.seed))
    print("the targets are met" if met else "a target is missed")
    sys.exit(not met)
