"""Take real redesigns through the real commands, with each site served on loopback.

    python benchmarks/commands.py CORPUS --out DIR [--every N]

For every Nth case: init, crawl, fixtures add, switch to the new pages, crawl, repair, approve,
promote, crawl. The last crawl's values become DIR/predictions.jsonl, and DIR/cases links to the
cases that ran, so that the corpus's score.py can judge them. The truth is never read here.
"""

import argparse
import gzip
import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import yaml


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.pages.get(self.path)
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def publish(server, folder, task, when):
    """Serve a case's old or new pages below an index. Returns their paths."""
    urls = list(dict.fromkeys(entry["url"] for entry in (*task["before"], *task["after"])))
    paths = [f"/item/{urls.index(entry['url'])}" for entry in task[when]]
    bodies = (gzip.decompress((folder / entry["file"]).read_bytes()) for entry in task[when])
    links = "".join(f'<li><a href="{path}">Read this item</a></li>' for path in paths)
    index = f"<html><title>Items</title><body><h1>All items</h1><ul>{links}</ul></body></html>"
    server.pages = {"/": index.encode(), **dict(zip(paths, bodies, strict=True))}
    return paths


def write_site(project, url, task):
    fields = task["fields"]
    meanings = {n: {k: f[k] for k in ("type", "many", "description")} for n, f in fields.items()}
    files = {
        "spiders/site.yaml": {
            "start_urls": [f"{url}/"],
            "politeness": {"delay": 0},
            "engines": ["http"],  # a browser would load the pages' own scripts and pictures
            "families": {"item": {"match": "^/item/"}, "index": {"match": "^/"}},
        },
        "selectors/site/index/v1.yaml": {"layouts": [{"follow": {"items": "//a/@href"}}]},
        "selectors/site/item/schema.yaml": {"fields": meanings},
        "selectors/site/item/v1.yaml": {
            "layouts": [{"fields": {name: field["xpath"] for name, field in fields.items()}}]
        },
    }
    for name, content in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(yaml.safe_dump(content, sort_keys=False))


def webmend(project, *arguments):
    command = [sys.executable, "-m", "webmend", *arguments]
    result = subprocess.run(command, cwd=project, capture_output=True, text=True)
    if result.returncode > 1 or "Traceback" in result.stderr:
        raise SystemExit(f"{project}: webmend {' '.join(arguments)}\n{result.stderr}")
    return result


def run_case(folder, project):
    """Returns how the case ended, and its predictions."""
    task = json.loads((folder / "task.json").read_bytes())
    webmend(project.parent, "init", project.name)
    with serving() as server:
        write_site(project, server.url, task)
        publish(server, folder, task, "before")
        if webmend(project, "crawl", "site").returncode:
            return "unhealthy before the redesign", {}
        webmend(project, "fixtures", "add", "site")
        paths = publish(server, folder, task, "after")
        webmend(project, "crawl", "site")
        cases = json.loads(webmend(project, "repair", "--json").stdout)["cases"]
        if any(case["state"] != "in_review" for case in cases):
            return "needs a person", {}
        for case in cases:
            webmend(project, "review", "approve", case["id"])
            webmend(project, "rollout", "promote", f"site/{case['family']}")
        health = webmend(project, "crawl", "site", "-o", "items.jsonl").returncode
    # A relative link was resolved against the loopback address, and belongs to the real site.
    origin = "://".join(urlsplit(task["after"][0]["url"])[:2])
    lines = (project / "items.jsonl").read_text().replace(server.url, origin).split("\n")[:-1]
    records = {urlsplit(r["_meta"]["url"]).path: r for r in map(json.loads, lines)}
    repaired = {target for case in cases for target in case["targets"]}
    fields = {
        name: {
            "decision": "repaired" if name in repaired else "kept",
            "values": [records.get(path, {}).get(name) for path in paths],
        }
        for name in task["fields"]
    }
    return ("repaired" if cases else "no alarm") + (", then unhealthy" if health else ""), fields


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--every", type=int, default=10)
    options = parser.parse_args()
    for name in ("cases", "projects"):
        (options.out / name).mkdir(parents=True)
    with (options.out / "predictions.jsonl").open("w") as predictions:
        for task in sorted(options.corpus.resolve().glob("*/task.json"))[:: options.every]:
            name = task.parent.name
            (options.out / "cases" / name).symlink_to(task.parent)
            ending, fields = run_case(task.parent, options.out / "projects" / name)
            print(json.dumps({"case": name, "fields": fields}), file=predictions)
            print(f"{name}: {ending}", flush=True)


if __name__ == "__main__":
    main()
