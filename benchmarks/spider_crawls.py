"""Repair Python spiders for the corpus's listings and applications, through the real commands.

    python benchmarks/spider_crawls.py CORPUS listings [--half tuned|aside] [--only REGEX]
    python benchmarks/spider_crawls.py CORPUS apps [--half tuned|aside] [--only REGEX]

Each case becomes a spider in the next of five styles, with the add-on as its one setting. It goes
through `scrapy crawl`, the change of design, `scrapy crawl`, `webmend repair`, `webmend review
approve` and a last crawl. The corpus's own scorers serve the pages and score the items.
"""

import argparse
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from http.server import ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from spider_records import half_of
from spider_styles import STYLES, Callback, Field, spider_files

ROUNDS = 3  # A listing has to be mended before the pages behind it are seen.
SETTINGS = {"ADDONS": {"webmend.Addon": 500}, "LOG_LEVEL": "ERROR", "DOWNLOAD_DELAY": 0}
SETTINGS |= {"REMOTE_CONTROL_ENABLED": False, "TELNETCONSOLE_ENABLED": False}
FOLLOW = """
def follow(self, response, links):
    for url in map(response.urljoin, links):
        if url.startswith(self.origin):
            for pattern, callback in self.routes:
                if re.search(pattern, url.removeprefix(self.origin).partition("#")[0]):
                    yield scrapy.Request(url, getattr(self, callback))
                    break

async def start(self):
    for request in self.follow(scrapy.http.Response(self.origin), [self.first]):
        yield request"""


class SpiderProject:
    def __init__(self, root, style, callbacks, url, routes):
        origin = "{}://{}".format(*urlsplit(url))
        facts = {"custom_settings": SETTINGS, "origin": origin, "first": url, "routes": routes}
        more = "\n".join([*(f"{name} = {value!r}" for name, value in facts.items()), FOLLOW])
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(parents=True)
        self.root = root
        for name, text in spider_files(style, callbacks, more).items():
            (root / name).write_text(text)
        identity = ("-c", "user.name=bench", "-c", "user.email=bench@example.org")
        for command in (("init", "-b", "main"), ("add", "."), (*identity, "commit", "-m", "Start")):
            subprocess.run(["git", *command], cwd=root, check=True, capture_output=True)

    def run(self, *arguments):
        """No model's key is passed on."""
        names = ("PATH", "HOME", "LANG", "TMPDIR", "PYTHONPATH")
        env = {name: os.environ[name] for name in names if name in os.environ}
        command = [sys.executable, "-m", *arguments]
        done = subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True)
        if done.returncode not in (0, 1) or (
            arguments[0] == "webmend" and "Traceback" in done.stderr
        ):
            raise RuntimeError(f"{' '.join(arguments)}: {done.stderr[-1500:]}")
        return done.stdout

    def crawl(self):
        """Crawl, and return the items with the cases that `webmend repair` then has."""
        self.run("scrapy", "runspider", "site_spider.py", "-O", "items.jsonl")
        records = [
            json.loads(line) for line in (self.root / "items.jsonl").read_bytes().splitlines()
        ]
        cases = json.loads(self.run("webmend", "repair", "--json"))["cases"]
        cases = [case for case in cases if case["state"] != "resolved"]
        return {"records": records, "cases": cases, "healthy": not cases}

    def approve(self, crawl):
        """Approve every repair unread, and tell whether there was one."""
        waiting = [case for case in crawl["cases"] if case["state"] == "in_review"]
        repairs = [case for case in waiting if not case["reason"].startswith("Revert")]
        for case in repairs:
            self.run("webmend", "review", "approve", case["id"])
        return bool(repairs)


def say(name, style, ending, crawl):
    reasons = "".join(f"\n    {c['state']}: {c['reason'][:400]}" for c in crawl["cases"])
    print(f"{name} ({style}): {ending}{reasons}", flush=True)


def listings(corpus, work, is_chosen):
    scorer = import_module("score_listings")
    server = ThreadingHTTPServer(("127.0.0.1", 0), scorer.Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, lines = f"http://127.0.0.1:{server.server_port}{scorer.PATH}", []
    for number, file in enumerate(sorted((corpus / "listings").rglob("task.json"))):
        case, task, style = file.parent, json.loads(file.read_bytes()), STYLES[number % len(STYLES)]
        if not is_chosen(case.name):
            continue
        old, new = (
            gzip.decompress((case / task[w][0]["file"]).read_bytes()) for w in ("before", "after")
        )
        # These spiders pass a date on as the page writes it.
        fields = {
            name: Field(
                one["xpath"], "url" if one["type"] == "url" else "text", regex=one.get("regex")
            )
            for name, one in task["fields"].items()
        }
        callback = Callback("parse", fields, [old.decode()], [new.decode()], task["rows"])
        project = SpiderProject(work / case.name, style, [callback], url, [("", "parse")])
        server.page = old
        result = {"before": project.crawl()}
        server.page = new
        result["during"] = last = project.crawl()
        result["cases"] = last["cases"]
        if project.approve(last):
            result["after"] = last = project.crawl()
        lines.append(scorer.score(case, result))
        say(case.name, style, lines[-1]["ending"], last)
    server.shutdown()
    return scorer.summarise(lines)


def callbacks_of(source, site, designs):
    """Turn a site's YAML files into callbacks, and into the routes that lead to them."""
    text = (source / "spiders" / f"{site}.yaml").read_text().replace("{{BASE}}", "")
    routes = [(rule["match"], f"parse_{n}") for n, rule in yaml.safe_load(text)["families"].items()]
    callbacks = []
    for _, name in routes:
        folder = source / "selectors" / site / name.removeprefix("parse_")
        [layout] = yaml.safe_load((folder / "v1.yaml").read_text())["layouts"]
        schema = folder / "schema.yaml"
        kinds = yaml.safe_load(schema.read_text()).get("fields", {}) if schema.exists() else {}
        fields = {
            field: Field(
                **(selector if isinstance(selector, dict) else {"xpath": selector}),
                type=kinds[field]["type"],
                many=kinds[field].get("many", False),
            )
            for field, selector in layout.get("fields", {}).items()
        }
        old, new = (
            [
                page["body"]
                for page in design
                if next((c for p, c in routes if re.search(p, page["path"])), None) == name
            ]
            for design in designs
        )
        links = tuple(layout.get("follow", {}).values())
        callbacks.append(Callback(name, fields, old, new, layout.get("rows"), links))
    return callbacks, routes, yaml.safe_load(text)["start_urls"][0]


def apps(corpus, work, is_chosen):
    scorer, total = import_module("score_apps"), Counter()
    for number, trial in enumerate(scorer.trials(corpus / "apps", "redesigns")):
        (site, first, source, second), style = trial, STYLES[number % len(STYLES)]
        if not is_chosen(name := f"{site.name}_{first}_{second}"):
            continue
        server, designs = scorer.Server(("127.0.0.1", 0), scorer.Handler), []
        server.base = f"http://127.0.0.1:{server.server_port}"
        for design in (second, first):
            server.switch(site / design)
            designs.insert(0, list(server.pages.values()))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        callbacks, routes, start = callbacks_of(source, site.name, designs)
        project = SpiderProject(work / name, style, callbacks, server.base + start, routes)
        project.crawl()
        server.switch(site / second)
        crawl = project.crawl()
        for _ in range(ROUNDS):
            crawl = project.crawl() if project.approve(crawl) else crawl
        server.shutdown()
        truth = (site / second / "truth.json").read_text().replace(scorer.TOKEN, server.base)
        job = json.loads((site / "job.json").read_text())
        records = [_with_iso_dates(job, record) for record in crawl["records"]]
        result = scorer.report("last crawl", job, json.loads(truth), records, len(crawl["cases"]))
        is_true = not result["wrong"] and result["missing"] <= 0.02 * result["right"]
        ending = "left to a person" if crawl["cases"] else "clean" if is_true else "wrong"
        total[ending] += 1
        say(name, style, ending, crawl)
    return dict(total)


def _with_iso_dates(job, record):
    """Scrapy writes a datetime with a space, and a day alone as its midnight."""
    dates = (
        name for name, kind in job["fields"].items() if kind == "datetime" and record.get(name)
    )
    return record | {n: re.sub(r"[ T]00:00:00$", "", record[n]).replace(" ", "T") for n in dates}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("part", choices=["listings", "apps"])
    parser.add_argument("--half", choices=["tuned", "aside"])
    parser.add_argument("--only", default="", help="a regex for the cases' names")
    parser.add_argument("--work", type=Path, help="keep the projects here")
    options = parser.parse_args()
    if not (options.corpus / f"score_{options.part}.py").exists():
        parser.error(f"{options.corpus} has no score_{options.part}.py")
    sys.path.append(str(options.corpus))

    def is_chosen(name):
        return options.half in (None, half_of(name)) and re.search(options.only, name)

    with tempfile.TemporaryDirectory() as scratch:
        run = listings if options.part == "listings" else apps
        print(json.dumps(run(options.corpus, options.work or Path(scratch), is_chosen)))


if __name__ == "__main__":
    main()
