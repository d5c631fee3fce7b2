import base64
import random
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shutil import copy, copytree

import pytest

from tests.support.crawling import everything_stored, listing, product, project_for, rows, shop
from tests.support.projects import read_jsonl, require, webmend
from tests.support.web import Reply
from webmend.crawl.run import crawl
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Attempt, Item, Run, Visit

COMMAND = [sys.executable, "-m", "webmend", "crawl", "shop"]


@pytest.mark.slow
def test_four_crawls_at_once_share_one_new_ledger(tmp_path, serve):
    project, names = project_for(tmp_path, serve(shop(40))), ["shop", "b", "c", "d"]
    for name in names[1:]:
        copy(project.site_path("shop"), project.site_path(name))
        copytree(tmp_path / "selectors/shop", tmp_path / "selectors" / name)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: webmend(project, "crawl", name), names))
    assert [(run.state, run.records) for run in rows(project, Run)] == [("complete", 40)] * 4
    assert (len(rows(project, Attempt)), len(rows(project, Item))) == (164, 160)


@pytest.mark.slow
def test_kill_9_at_random_points_loses_no_delivered_record_and_repeats_none(tmp_path, serve):
    site, chance = serve(shop(300)), random.Random(7)
    project, output = project_for(tmp_path, site, politeness="delay: 0.02"), tmp_path / "out.jsonl"
    for _ in range(4):
        before = len(site.requests)
        with subprocess.Popen([*COMMAND, "--resume", "-o", output], cwd=tmp_path) as process:
            while len(site.requests) == before and process.poll() is None:
                time.sleep(0.05)
            time.sleep(chance.uniform(0.9, 1.3))  # about when a batch is written
            process.kill()
        assert output.read_text().count("\n") <= len(rows(project, Item))
    crawl(project, "shop", output=output, resume=True)
    assert len({record["name"] for record in read_jsonl(output)}) == 300
    assert len(read_jsonl(output)) == len(rows(project, Item)) == 300


def test_a_kill_between_a_pages_records_and_its_visit_repeats_no_record(tmp_path, serve):
    project = project_for(tmp_path, serve(shop(4)))
    crawl(project, "shop", max_pages=3)
    for segment in Ledger(project.state).segments.of(Visit):
        segment.unlink()
    assert crawl(project, "shop", resume=True).records == 4
    read = sorted(visit.attempt for visit in rows(project, Visit, "records = 1"))
    assert sorted(item.attempt for item in rows(project, Item)) == read


def test_a_full_output_ends_the_crawl_and_its_records_wait_in_the_ledger(tmp_path, serve):
    require(Path("/dev/full").exists(), "needs /dev/full")
    project, output = project_for(tmp_path, serve(shop(5))), tmp_path / "out.jsonl"
    with pytest.raises(UsageError, match=r"(?s)No space left.*--resume"):
        crawl(project, "shop", output=Path("/dev/full"))
    assert [run.state for run in rows(project, Run)] == ["failed"]
    crawl(project, "shop", output=output, resume=True)
    assert len(read_jsonl(output)) == len(rows(project, Item)) == 5


@pytest.mark.slow
def test_a_ledger_that_cannot_grow_ends_the_crawl_with_a_message(tmp_path, serve):
    project, output = project_for(tmp_path, serve(shop(200))), tmp_path / "out.jsonl"
    crawl(project, "shop", max_pages=1)
    result = subprocess.run(
        [*COMMAND, "--resume"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4200, 4200)),
    )
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert "free space" in result.stderr
    crawl(project, "shop", output=output, resume=True)
    assert len(read_jsonl(output)) == len(rows(project, Item)) == 200


@pytest.mark.slow
def test_a_reader_that_leaves_ends_a_stream_quietly(tmp_path, serve):
    project = project_for(tmp_path, serve(shop(200)), politeness="delay: 0.05")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "-o", "-"], cwd=tmp_path, **pipes) as process:
        assert b"Stool" in process.stdout.readline()
        process.stdout.close()
        assert b"BrokenPipe" not in process.stderr.read()
    assert [(run.state, run.reason) for run in rows(project, Run)] == [
        ("interrupted", "the output was closed")
    ]


@pytest.mark.slow
def test_a_crawl_imports_no_model_no_orchestrator_and_no_browser(tmp_path, serve):
    project = project_for(tmp_path, serve(shop(1)), "")
    imports = webmend(project, "crawl", "shop", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "scrapy" in modules
    assert not modules & {"anthropic", "openai", "dagster", "playwright"}


def test_planted_secrets_are_sent_but_never_written(tmp_path, serve, monkeypatch):
    def echo(request):
        number = request.path.partition("?")[0][-1]
        text = f"<pre>{request.path} {request.headers}</pre><script>apiKey='PLANT-page-7'</script>"
        page = product(number).replace("</main>", f"</main>{text}")
        headers = {
            "Set-Cookie": "sessionid=PLANT-set-8-0123456789; Path=/",
            "X-Auth-Token": "PLANT-reply-9",
        }
        return Reply(page, 500 if number == "2" else 200, headers)

    site = serve()
    proxy = serve({"*": echo, f"{site.url}/robots.txt": ""})
    proxy.pages[f"{site.url}/?shop=PLANT-start-0"] = Reply(
        listing("/p/1?token=PLANT-link-1", "/p/2?api_key=PLANT-link-2"),
        headers={"Set-Cookie": "sessionid=PLANT-set-8-0123456789; Path=/"},
    )
    monkeypatch.setenv("SHOP", "PLANT-start-0")
    settings = f"""engines: [http]
headers: {{X-Api-Key: PLANT-header-3}}
cookies: {{auth: PLANT-cookie-4}}
proxy: {proxy.url.replace("://", "://me:PLANT-proxy-5@")}"""
    project, output = project_for(tmp_path, site, settings), tmp_path / "out.jsonl"
    start = site.url.replace("://", "://me:PLANT-user-6@") + "/?shop=${SHOP}"
    file = project.site_path("shop")
    file.write_text(file.read_text().replace(f"[{site.url}/]", f"['{start}']"))

    run = crawl(project, "shop", output=output)

    assert (run.records, run.failed) == (1, 1)
    encoded = [base64.b64encode(b"me:PLANT-" + end).decode() for end in (b"proxy-5", b"user-6")]
    sent = str(proxy.requests[-1].headers)
    assert all(secret in sent for secret in ("header-3", "cookie-4", "set-8", *encoded))
    written = everything_stored(project) + output.read_text()
    assert "X-Api-Key" in written
    assert not [secret for secret in ("PLANT", *encoded) if secret in written]
