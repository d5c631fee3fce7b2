import json
import re
import subprocess
import sys
from urllib.request import Request, urlopen

import pytest

from tests.support.crawling import product, project_for
from tests.support.projects import webmend, write
from webmend.api import server
from webmend.errors import UsageError


@pytest.mark.slow
def test_a_key_is_made_used_and_accounted_for(tmp_path, serve):
    site = serve({"/p/1": product(1)})
    project = project_for(tmp_path, site)
    key = webmend(project, "keys", "add", "pricing").stdout.strip()
    allowed = site.url.removeprefix("http://")
    command = [sys.executable, "-m", "webmend", "serve", "--port", "0", "--allow", allowed]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            request = Request(f"{address}/fetch?url={site.url}/p/1", headers={"X-API-Key": key})
            with urlopen(request, timeout=60) as response:
                assert json.load(response)["content"] == product(1)
        finally:
            process.terminate()
        assert process.communicate(timeout=60)[1] == ""
    [used] = json.loads(webmend(project, "keys", "usage", "--json").stdout)["usage"]
    assert (used["key"], used["requests"], used["cost"]) == ("pricing", 1, 1)


def listen(tmp_path, host, port):
    rules = {"allowed": [], "key_rate": 1, "host_rate": 1}
    server.serve(write(tmp_path, {}), host, port, ready=pytest.fail, **rules)


def test_listening_beyond_loopback_needs_a_key(tmp_path):
    with pytest.raises(UsageError, match="needs an API key"):
        listen(tmp_path, "0.0.0.0", 0)


def test_a_port_in_use_is_reported(tmp_path, serve):
    with pytest.raises(UsageError, match="cannot listen"):
        listen(tmp_path, "127.0.0.1", serve().server.server_port)
