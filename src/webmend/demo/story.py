"""The demo runs real commands on the shop while the shop changes."""

import json
import shlex
import sys
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from shutil import which

from webmend.crawl.retrieval.engines import find_browser
from webmend.demo.designs import catalogue
from webmend.demo.shop import PORT, Shop
from webmend.errors import UsageError
from webmend.history.cases import Cases
from webmend.operate.scaffold import commit_files, init
from webmend.project import Project
from webmend.review.summary import summarize_case

TEMPTING = "(//p[@class='price'])[last()]"


class DemoError(Exception):
    """A command ended with a status that the demo did not expect."""


@dataclass(frozen=True)
class DemoRunner:
    """These callbacks show the demo's text and run its commands."""

    chapter: Callable[[str, str], None]  # a title, and what is about to happen
    say: Callable[[str], None]
    command: Callable[[list[str]], int]  # shows and runs `webmend ...`; returns its exit status

    def run(self, line: str, *, status: int = 0) -> None:
        if (actual := self.command(shlex.split(line))) != status:
            raise DemoError(f"`webmend {line}` ended with status {actual}, not {status}")


def tell(runner: DemoRunner, folder: Path | None = None) -> None:
    project = init(folder or _unused("webmend-demo"), "spiders", "selectors")
    with _shop_for(project) as shop, chdir(project.root):
        _healthy(runner, project, shop)
        _broken(runner, shop)
        _refused(runner, project)
        _repaired(runner, project)
        _rolled_out(runner)
        _empty_shell(runner, shop)
    runner.chapter("Your turn", f"The project is in {project.root}. In that folder, try:")
    runner.say(
        "  git log --oneline      every change is a commit, with its report in repair/reports/\n"
        "  webmend events shop    every decision, and its reason\n"
        f"  webmend shop --port {shop.port} --design new    the shop, to crawl it again\n\n"
        "To open the review pages, where the repair is under Cases, and Dagster:\n"
        f"  {shlex.join([_program(), 'ui', '--project', str(project.root)])}"
    )


def _healthy(runner: DemoRunner, project: Project, shop: Shop) -> None:
    runner.chapter("A healthy crawl", f"A shop runs at {shop.url}. Its selectors are plain YAML.")
    runner.run("crawl shop -o .webmend/before.jsonl")
    _show_first(runner, "before")
    runner.run("fixtures add shop")
    commit_files(project, "Keep known-good pages of the shop", "fixtures")


def _broken(runner: DemoRunner, shop: Shop) -> None:
    shop.design = "new"
    runner.chapter(
        "The shop is redesigned",
        "The old price selector still matches, but now it hits former prices and other products'.\n"
        "Those records are quarantined with their pages, and never reach the output.",
    )
    runner.run("crawl shop -o .webmend/broken.jsonl", status=1)


def _refused(runner: DemoRunner, project: Project) -> None:
    runner.chapter(
        "A tempting fix is refused",
        f"{TEMPTING} finds one well-formed price on every page.\n"
        "A hand edit passes through the same gate as any proposer's.",
    )
    answer = {"answers": [{"target": "price", "xpath": TEMPTING}]}
    (project.state / "tempting.json").write_text(json.dumps(answer))
    runner.run("repair --candidate .webmend/tempting.json", status=1)


def _repaired(runner: DemoRunner, project: Project) -> None:
    runner.chapter(
        "The right fix passes",
        "The built-in proposer looks for the known-good values on the new pages. The gate replays\n"
        "its answer on old pages and new, and the change waits on a branch for a person.",
    )
    runner.run("repair")
    [case] = Cases(project.state).live()
    runner.say(f"\n{summarize_case(project, case.id).diff}")
    runner.run(f"review approve {case.id} --reason 'the values match the pages'")


def _rolled_out(runner: DemoRunner) -> None:
    runner.chapter(
        "A canary, then every page",
        "The new version takes a slice of the URLs. The others still fail, and are kept.",
    )
    runner.run("crawl shop -o .webmend/canary.jsonl", status=1)
    runner.run("rollout status")
    runner.run("rollout promote shop/product")
    runner.run("backfill shop -o .webmend/recovered.jsonl")
    runner.run("crawl shop -o .webmend/after.jsonl")
    _show_first(runner, "after")


def _empty_shell(runner: DemoRunner, shop: Shop) -> None:
    title = "The shop moves into JavaScript"
    if not find_browser():
        runner.chapter(title, "Skipped: this part needs a browser. Install Chromium to see it.")
        return
    shop.design = "app"
    runner.chapter(
        title,
        "Product pages now come as empty shells with status 200. That is no selector's fault:\n"
        "the page check sends them to the browser, and routing learns to go there first.",
    )
    runner.run(f"fetch {shop.url}{catalogue()[0].path} -o .webmend/rendered.html")
    runner.run("crawl shop --max-pages 10 -o .webmend/rendered.jsonl")
    runner.run("routes")


def _show_first(runner: DemoRunner, name: str) -> None:
    runner.say(min(Path(f".webmend/{name}.jsonl").read_text("utf-8").splitlines()))


def _shop_for(project: Project) -> Shop:
    try:
        return Shop(PORT)
    except UsageError:
        shop, site = Shop(), project.site_path("shop")
        site.write_text(site.read_text("utf-8").replace(f":{PORT}/", f":{shop.port}/"), "utf-8")
        commit_files(project, "Point the spider at a free port", project.relative(site))
        return shop


def _program() -> str:
    """Name the command so that it runs from any shell, as `make demo` leaves none on the PATH."""
    script = Path(sys.executable).with_name("webmend")
    return "webmend" if which("webmend") or not script.exists() else str(script)


def _unused(name: str) -> Path:
    names = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(path for path in names if not path.exists())
