"""Values that a record carries from its row are held back, and recovered, with that row."""

import pytest

from tests.support.lists import Jobs
from tests.support.projects import read_jsonl, webmend, write
from tests.support.recipes import Recipe, mend
from webmend.errors import UsageError
from webmend.history.cases import Cases
from webmend.operate.backfill import backfill
from webmend.operate.crawling import crawl_and_judge
from webmend.operate.export import export
from webmend.repair.health import accept


class Board:
    def __init__(self, site, project):
        self.site, self.project, self.output = site, project, project.root / "out.jsonl"

    def crawl(self, jobs=None, **options):
        self.site.pages["*"] = jobs or self.site.pages["*"]
        self.output.unlink(missing_ok=True)
        self.result = crawl_and_judge(self.project, "jobs", self.output, **options)
        return bare(read_jsonl(self.output))

    @property
    def alarms(self):
        return {(alarm["family"], alarm["target"]) for alarm in self.result.health.alarms}

    def exported(self):
        return bare(export(self.project, "jobs").sheet.records)


def bare(records):
    plain = ({name: v for name, v in record.items() if name != "_meta"} for record in records)
    return sorted(plain, key=lambda record: record["title"])


@pytest.fixture
def board(serve, tmp_path):
    site = serve({"*": Jobs()})
    return Board(site, Recipe.titled("Listing plus detail", tmp_path, site).project)


@pytest.mark.slow
def test_a_job_is_one_record_in_the_output_and_in_the_export(board):
    assert board.crawl() == board.exported() == Jobs().expected
    assert board.result.health.healthy and board.result.run.records == len(Jobs().expected)
    assert list(export(board.project, "jobs").sheet.fields) == ["title", "duties", "town", "pay"]
    assert len(export(board.project, "jobs/listing").sheet.records) == len(Jobs().expected)


@pytest.mark.slow
def test_a_link_outside_the_rows_waits_for_its_row(board):
    path = board.project.family("jobs/listing").selectors.path(1)
    path.write_text(path.read_text().replace("//li[@class='job']/a/@href", "//a/@href"))
    featured = Jobs(featured='<p><a href="/jobs/10">Job of the week</a></p>')
    assert board.crawl(featured) == Jobs().expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "alarm"),
    [
        ({"pay": '<b class="rate">£{pay}</b>'}, ("listing", "pay")),
        ({"duties": "tasks"}, ("job", "duties")),
    ],
)
def test_a_break_on_either_page_is_repaired_there_and_the_records_recovered(board, change, alarm):
    board.crawl()
    changed = Jobs(raise_by=1, **change)
    assert board.crawl(changed) == []
    assert board.alarms == {alarm}
    assert board.exported() == Jobs().expected
    assert backfill(board.project, "jobs") == []

    mend(board.project)
    assert bare(backfill(board.project, "jobs")) == changed.expected == board.exported()
    assert backfill(board.project, "jobs") == []


@pytest.mark.slow
def test_records_are_recovered_after_their_rows_were_lost(board):
    path = board.project.family("jobs/listing").selectors.path(1)
    path.write_text(path.read_text().replace("//li[@class='job']/a/@href", "//a/@href"))
    board.crawl()
    changed = Jobs(row="vacancy", raise_by=1)
    assert board.crawl(changed) == []
    assert ("listing", ":rows") in board.alarms and "job" not in dict(board.alarms)
    mend(board.project)
    # Without rows, the paging has ended on the first page.
    assert bare(backfill(board.project, "jobs")) == changed.expected[:4]
    assert board.crawl() == changed.expected


@pytest.mark.slow
def test_a_value_in_doubt_holds_back_the_record_that_carries_it(board):
    board.crawl()
    in_dollars = Jobs(pay='<span class="pay">${pay}</span>', raise_by=30)
    assert board.crawl(in_dollars) == []
    assert board.alarms == {("listing", "pay")}
    assert board.exported() == Jobs().expected
    assert webmend(board.project, "crawl", "jobs", "-o", "-", expect=1).stdout == ""

    board.crawl()
    accept(board.project, board.result.run, "listing")
    assert board.exported() == in_dollars.expected


@pytest.mark.slow
def test_a_value_that_only_the_whole_run_doubts_is_held_back_too(board):
    board.crawl()
    assert board.crawl(Jobs(pay='<span class="pay">£5.00</span>')) == []
    assert board.alarms == {("listing", "pay")}
    assert board.exported() == Jobs().expected


@pytest.mark.slow
@pytest.mark.parametrize("pages", [1, 3, 7])
def test_a_resumed_crawl_still_has_the_rows(board, pages):
    board.crawl(max_pages=pages)
    assert board.crawl(resume=True) == Jobs().expected
    assert board.result.run.records == len(Jobs().expected)


@pytest.mark.slow
def test_a_refresh_carries_the_rows_as_they_are_now(board):
    board.crawl()
    assert board.crawl(Jobs(raise_by=1), refresh=True) == Jobs(raise_by=1).expected
    assert Cases(board.project.state).all() == []


@pytest.mark.parametrize(
    ("carry", "message"),
    [
        ("{from: listings, fields: pay}", "did you mean 'listing'"),
        ("{from: listing, fields: pya}", "did you mean 'pay'"),
        ("{from: job, fields: pay}", "from itself"),
        ("{from: listing, fields: title}", "also under fields"),
    ],
)
def test_a_wrong_carry_is_refused_before_the_first_request(board, carry, message):
    schema = f"fields: {{title: {{type: text}}, duties: {{type: text}}}}\ncarry: {carry}"
    write(board.project.root, {"selectors/jobs/job/schema.yaml": schema})
    with pytest.raises(UsageError, match=message) as error:
        board.crawl()
    assert (error.value.line, board.site.requests) == (2, [])
