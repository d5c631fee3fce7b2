from webmend.review.pulls.text import fit


def test_a_long_report_is_cut_between_lines_to_what_github_takes():
    line = "| `@someone ünï 😀` |"
    body = fit(f"{line}\n" * 9000, "repair/reports/shop-product-1.md")
    assert 60_000 < len(body.encode()) <= 65_536
    assert body.endswith(f"\n{line}")
    assert "repair/reports/shop-product-1.md" in body
