"""The demo shop's project at each stage of the loop. A stage is built once, and copied for use."""

import shutil
from dataclasses import dataclass

import git
import pytest
import yaml

from webmend.crawl.run import crawl
from webmend.demo import designs
from webmend.demo.shop import PORT, Shop
from webmend.history.cases import Cases
from webmend.operate.fixtures import add_fixtures
from webmend.operate.loop import repair
from webmend.operate.scaffold import commit_files, init
from webmend.project import Project
from webmend.repair.health import judge
from webmend.review.changes import approve

CASE, V2 = "shop-product-1", "selectors/shop/product/v2.yaml"
TRUE_PRICES = {p.sku: str(p.price) if p.in_stock else None for p in designs.catalogue(later=True)}


def drop_the_pence(version):
    """A reviewer's wrong edit, whose prices pass every check on their own pages."""
    selectors = yaml.safe_load(version)
    fields = selectors["layouts"][0]["fields"]
    price = {"xpath": fields["price"]} if isinstance(fields["price"], str) else fields["price"]
    fields["price"] = price | {"regex": r"£\d+"}
    return yaml.safe_dump(selectors)


def redesign_again(monkeypatch):
    draw = designs.new_product

    def redrawn(*products):
        page = draw(*products).replace("buy-box", "offer")
        return page.replace('<strong data-role="amount">', "<b>").replace("/strong", "/b")

    monkeypatch.setattr(designs, "new_product", redrawn)


@dataclass
class Staged:
    project: Project
    shop: Shop

    @property
    def root(self):
        return self.project.root

    @property
    def git(self):
        return git.Repo(self.root).git

    @property
    def family(self):
        return self.project.family("shop/product")

    @property
    def case(self):
        return Cases(self.project.state).get(CASE)

    def crawl(self, **options):
        return judge(self.project, crawl(self.project, "shop", **options))

    def commit(self, path, content):
        (self.root / path).write_text(content)
        commit_files(self.project, f"Edit {path}", path)


def _healthy(staged):
    init(staged.root, "spiders", "selectors")
    site = staged.project.site_path("shop").read_text()
    staged.commit("spiders/shop.yaml", site.replace(f":{PORT}/", f":{staged.shop.port}/"))
    assert staged.crawl().healthy
    add_fixtures(staged.project, "shop", 8)
    commit_files(staged.project, "Add fixtures", "fixtures")


def _broken(staged):
    assert not staged.crawl().healthy


def _in_review(staged):
    assert [case.state for case in repair(staged.project).cases] == ["in_review"]


def _approved(staged):
    approve(staged.project, CASE)


STAGES = {"healthy": _healthy, "broken": _broken, "in_review": _in_review, "approved": _approved}


@pytest.fixture(scope="session")
def stage_builder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stages")

    def copy(stage, root):
        names = list(STAGES)
        if not (built := folder / stage).exists():
            draft = tmp_path_factory.mktemp(stage) / "project"
            if earlier := names[: names.index(stage)]:
                copy(earlier[-1], draft)
            shop.design = "classic" if stage == "healthy" else "new"
            STAGES[stage](Staged(Project(draft), shop))
            draft.rename(built)
        shop.design = "classic" if stage == "healthy" else "new"
        return Staged(Project(shutil.copytree(built, root)), shop)

    with Shop() as shop:
        yield copy


@pytest.fixture
def staged(stage_builder, tmp_path):
    """`staged("broken")` is a project of the test's own, with the shop that it crawls."""
    return lambda stage: stage_builder(stage, tmp_path / "project")
