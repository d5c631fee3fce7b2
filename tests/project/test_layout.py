import pytest

from tests.support.projects import write
from webmend.errors import UsageError
from webmend.project import Family, Project
from webmend.project.rollout import Canary, Rollout

SITE = "start_urls: [http://127.0.0.1/]\nfamilies: {page: {match: .}}\n"
VERSION = "layouts: [{follow: {all: //a/@href}}]\n"


@pytest.fixture
def family(tmp_path):
    versions = {f"selectors/shop/page/v{number}.yaml": VERSION for number in (1, 2, 10)}
    return Family(write(tmp_path, {"spiders/shop.yaml": SITE, **versions}), "shop", "page")


def test_a_project_is_found_from_a_folder_inside_it(family):
    assert Project.find(family.selectors.folder).root == family.project.root


def test_a_folder_that_is_no_project_says_how_to_make_one(tmp_path):
    with pytest.raises(UsageError, match="webmend init"):
        Project.find(tmp_path)


def test_a_misspelt_name_gets_a_suggestion(family):
    with pytest.raises(UsageError, match="did you mean 'shop'"):
        family.project.site("shpo")
    with pytest.raises(UsageError, match="did you mean 'shop/page'"):
        family.project.family("shop/pgae")


def test_without_a_rollout_the_highest_version_is_stable(family):
    assert family.selectors.rollout() == Rollout(stable=10, previous=[1, 2])


def test_a_rollout_must_name_a_version_that_exists(family):
    family.selectors.rollout_path.write_text("# ours\nstable: 3\n")
    with pytest.raises(UsageError, match=r"rollout.yaml:2: .*no v3.yaml"):
        family.selectors.rollout()


def test_a_wider_slice_holds_the_narrower_one():
    urls = [f"http://127.0.0.1/p/{number}" for number in range(2000)]
    narrow, wide = ({u for u in urls if Canary(version=2, share=s).takes(u)} for s in (0.1, 0.5))
    assert narrow < wide
    assert (round(len(narrow), -2), round(len(wide), -2)) == (200, 1000)


def test_rollback_drops_the_canary_first_and_then_the_stable_version():
    rollout = Rollout(stable=2, canary=Canary(version=3, share=0.5), previous=[1])
    assert rollout.restored() == Rollout(stable=2, previous=[1], rolled_back=[3])
    assert rollout.restored().restored() == Rollout(stable=1, rolled_back=[3, 2])


def test_a_fault_in_the_projects_checks_names_its_line(family):
    write(family.project.root, {"repair/checks.py": "import re\nre.compile('(')\n"})
    with pytest.raises(UsageError, match=r"checks.py:2"):
        family.check()
