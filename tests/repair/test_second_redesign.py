"""A site that was repaired once changes again."""

import pytest

from tests.support.projects import webmend
from webmend.demo import designs
from webmend.operate.loop import repair


@pytest.mark.slow
def test_a_price_that_only_loses_its_markup_is_repaired_again(staged, monkeypatch):
    shop = staged("approved")
    shop.crawl()
    webmend(shop.project, "rollout", "promote", "shop/product")
    assert shop.crawl().healthy
    draw = designs.new_product

    def redrawn(*products):
        return (
            draw(*products).replace('<strong data-role="amount">', "<b>").replace("/strong", "/b")
        )

    monkeypatch.setattr(designs, "new_product", redrawn)
    assert not shop.crawl().healthy
    case = repair(shop.project).cases[-1]
    assert case.state == "in_review", case.reason
