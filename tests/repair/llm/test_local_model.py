"""Opt in: a real model behind llama.cpp's server. It proves the wiring and the gate, not accuracy.

WEBMEND_TEST_GGUF=model.gguf pytest tests/repair/llm/test_local_model.py
"""

import json
import os
import socket
import subprocess
import time
from contextlib import suppress
from urllib.request import urlopen

import pytest

from tests.support.projects import write
from tests.support.stools import evidence, records, redesigned, truth
from webmend.history.ledger import Ledger
from webmend.history.tables import ModelCall
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import build_proposers

MODEL = os.environ.get("WEBMEND_TEST_GGUF")
pytestmark = pytest.mark.skipif(
    not MODEL, reason="put llama-server on PATH, and a model's path in WEBMEND_TEST_GGUF"
)


@pytest.fixture
def llama_url():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --jinja --offline --ctx-size 8192 --threads 1"
    with subprocess.Popen(["llama-server", *options.split(), "--model", MODEL]) as server:
        try:
            yield when_ready(f"http://127.0.0.1:{port}", server)
        finally:
            server.kill()


def when_ready(url, server):
    while server.poll() is None:
        with suppress(OSError), urlopen(f"{url}/health"):
            return url
        time.sleep(0.5)
    pytest.fail("llama-server did not start")


def test_a_real_models_repair_is_right_or_absent(llama_url, tmp_path):
    endpoint = {"provider": "openai", "model": "local", "base_url": f"{llama_url}/v1"}
    settings = {"endpoints": [endpoint | {"timeout": 900}], "max_output_tokens": 200}
    project = write(tmp_path, {"repair/policy.yaml": json.dumps({"model": settings})})
    repair_result = mend(evidence(redesigned([0, 1])), build_proposers(["model"], project, "case"))

    calls = Ledger(project.state).rows(ModelCall, "true")
    print(calls, repair_result.fixes, repair_result.unrepaired)
    assert not repair_result.postponed
    assert calls[0].outcome in ("answered", "max_tokens")
    assert calls[0].input_tokens > 500
    if repair_result.candidate:
        assert records(repair_result.candidate, redesigned(range(9))) == [*map(truth, range(9))]
