import json

from tests.support.projects import write
from webmend.review.pulls.record import PullRecord


def test_a_record_of_the_first_release_still_names_its_pull_request(tmp_path):
    names = {"case": "shop-product-1", "forge": "https://git.example.com/acme/crawls"}
    rest = {"number": 4, "versions": {"selectors": 2}, "paths": ["a.yaml"], "text": "0a1b"}
    project = write(tmp_path, {".webmend/cases/shop-product-1/pull.json": json.dumps(names | rest)})
    assert PullRecord(**names).loaded(project).number == 4
