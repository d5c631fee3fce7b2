from webmend.history.cases import Cases
from webmend.operate.scaffold import init
from webmend.orchestration.case_page import case_page


def test_a_python_spiders_merged_change_is_not_said_to_have_a_canary(tmp_path):
    project = init(tmp_path / "project")
    facts = {"state": "approved", "callbacks": ["books/parse"]}
    case = Cases(project.state).open("selectors", "books", "parse", "approved", **facts)
    said = case_page(project, case.id)["next"].md_str
    assert said == "Nothing. The next crawl of `books` tests its change."
