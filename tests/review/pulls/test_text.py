from webmend.history.cases import Cases
from webmend.project import Project
from webmend.review.drafts import CaseFiles, Draft
from webmend.review.pulls.record import describe


def test_a_long_report_is_cut_between_lines_to_what_github_takes(tmp_path):
    project, line = Project(tmp_path), "| `@someone ünï 😀` |"
    case = Cases(project.state).open("selectors", "shop", "product", "broken")
    CaseFiles(project, case.id).file(
        Draft(title="A\nb " * 200, report=f"{line}\n" * 9000, files={})
    )
    title, body = describe(project, case)
    assert len(title) <= 256 and "\n" not in title
    assert 60_000 < len(body.encode()) <= 65_536
    assert body.endswith(f"\n{line}")
    assert "repair/reports/shop-product-1.md" in body
