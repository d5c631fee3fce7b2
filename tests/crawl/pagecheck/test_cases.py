import json
from pathlib import Path

import pytest

from tests.support.responses import verdict_on

LINES = Path(__file__).with_name("responses.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, LINES)), ids=lambda case: case["id"])
def test_recorded_responses(case):
    verdict = verdict_on(
        case["body"],
        case["url"],
        to=case["final_url"],
        status=case["status"],
        headers=case["headers"],
    )
    assert verdict.outcome == case["expect"], case["why"]
    assert verdict.reason
