"""`benchmarks/fit_weights.py` is tested here on a tiny made-up corpus."""

import gzip
import json

import pytest

from benchmarks import fit_weights
from benchmarks.fit_weights import PRIOR, fit, fit_folds, fold_of
from webmend.learn.weights import NEUTRAL, WEIGHTS

SCORE = """
import json

def keys(value, kind, url):
    return [value]

def score(corpus, predictions):
    fields = [json.loads(line)["fields"]["author"] for line in predictions.read_text().splitlines()]
    right = sum(field.get("values") == ["Ben Okri"] for field in fields)
    broken = {"n": len(fields), "repaired_right": right, "repaired_wrong": 0, "silent_break": 0}
    intact = {"n": 0, "left_right": 0, "changed_right": 0}
    return {"broken": {"all": broken}, "intact": {"all": intact}}
"""
PAGES = {
    "before": "<h1>Leek soup</h1><p class='author'>Ann Lee</p><p>Serve it hot.</p>",
    "after": "<h1>Plum cake</h1><p class='author-name'>Ben Okri</p><p>Let it cool.</p>",
}
AUTHOR = {"type": "text", "many": False, "description": "", "xpath": "//p[@class='author']"}
TRUTH = {"fields": {"author": {"status": "empty"}}, "after": [{"values": {"author": "Ben Okri"}}]}


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "score.py").write_text(SCORE)
    for site in ("a.example", "b.example"):
        case = tmp_path / "cases" / site
        case.mkdir(parents=True)
        task = {"site": site, "fields": {"author": AUTHOR}}
        for when, body in PAGES.items():
            (case / when).write_bytes(gzip.compress(body.encode()))
            task[when] = [{"file": when, "url": f"https://{site}/{when}"}]
        (case / "task.json").write_text(json.dumps(task))
        (case / "truth.json").write_text(json.dumps(TRUTH))
    return tmp_path / "cases"


def choices_against_the_prior(site):
    """Make choices in which the true value is the one with a different tag."""
    return [{"site": site, "options": [[{"same_tag": 0}], [{"same_tag": 1}]], "true": 0}] * 20


def test_every_signal_has_a_prior_and_a_weight():
    assert PRIOR.keys() == WEIGHTS.keys() == {"bias", *NEUTRAL}


def test_a_corpus_is_fitted_and_scored(corpus, tmp_path, capsys):
    out, committed = tmp_path / "weights.json", dict(WEIGHTS)
    fit_weights.run(corpus, tmp_path / "cache", out, score=True)
    choices = json.loads((tmp_path / "cache" / "full.json").read_text())
    assert [choice["true"] for choice in choices] == [0, 0]
    assert json.loads(out.read_text()).keys() == PRIOR.keys()
    assert "full track: 2 of 2 broken fields right" in capsys.readouterr().out
    assert committed == WEIGHTS


def test_the_fit_does_not_depend_on_the_current_weights(corpus, tmp_path, monkeypatch):
    fit_weights.run(corpus, tmp_path / "first", tmp_path / "first.json", score=False)
    for name in WEIGHTS:
        monkeypatch.setitem(WEIGHTS, name, -1)
    fit_weights.run(corpus, tmp_path / "second", tmp_path / "second.json", score=False)
    for file in ("{}.json", "{}/full.json"):
        first, second = (tmp_path / file.format(run) for run in ("first", "second"))
        assert first.read_text() == second.read_text()


def test_only_the_signals_that_the_data_exercises_leave_their_prior():
    weights = fit(choices_against_the_prior("a.example"))
    assert weights["same_tag"] < PRIOR["same_tag"]
    assert {name for name in PRIOR if weights[name] != PRIOR[name]} == {"same_tag"}


def test_a_fold_learns_nothing_from_its_own_sites():
    folds = fit_folds(choices_against_the_prior("a.example"))
    assert [n for n, weights in enumerate(folds) if weights == PRIOR] == [fold_of("a.example")]
