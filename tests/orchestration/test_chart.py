from base64 import b64encode
from datetime import UTC, datetime

from webmend.history.cases import Case
from webmend.orchestration.chart import CRAWLS, bars, caption


def test_the_fullest_chart_dates_the_break_and_is_short_enough_to_be_shown_in_place():
    crawls = [
        {"run": f"r{day}", "started": datetime(2030, 1, day, tzinfo=UTC), "pages": 900_000}
        | {"failed": 800_000 if day >= 3 else 200_000}
        for day in range(1, CRAWLS + 1)
    ]
    case = Case(
        id="c", kind="selectors", site="shop", family="product", broken_since=crawls[2]["started"]
    )
    assert "began at 2030-01-03" in caption(crawls, case)
    assert len(b64encode(bars(crawls).encode())) + len(caption(crawls, case)) < 940
