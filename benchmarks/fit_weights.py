"""Fit the learner's weights to a corpus of real redesigns, and score the fit on left-out sites.

    python benchmarks/fit_weights.py CORPUS [--cache DIR] [--out FILE] [--no-score]

CORPUS is the folder of cases. The corpus's score.py stands beside it, and so may bare.py, whose
track is then used as well.

The model is a conditional logit. For each broken field on each new page, the options are the
distinct values that the candidate locations hold, and "not here", which scores zero. A value scores
as its best location does. The weights have a normal prior around PRIOR.
"""

import argparse
import heapq
import json
import runpy
import subprocess
import sys
import tempfile
import zlib
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np

from webmend.fieldtypes.values import plain
from webmend.learn.profile import Profile
from webmend.learn.ranking import FINALISTS, SHORTLIST_PER_FINALIST
from webmend.learn.scorer import CandidateScorer
from webmend.learn.targets import page_scope
from webmend.learn.weights import NEUTRAL, WEIGHTS, WEIGHTS_FILE, weigh

if __package__:
    from benchmarks import redesigns
else:
    import redesigns

# These are the weights of the first release. They came from a logistic regression on this same
# corpus and the tests' shops, and were rounded. The corpus has almost no prices or listings, so the
# signals for those stay close to these values. Never paste the script's output here.
PRIOR = {
    "bias": -1.9,
    "recorded_alike": 6.5,
    "recorded_equal": 2.0,
    "data_alike": 4.0,
    "data_equal": 2.0,
    "known_value": 1.5,
    "vocabulary": 2.5,
    "text_form": 2.0,
    "code_pattern": 3.0,
    "rare_type": 3.0,
    "size": 4.5,
    "headline_overlap": 2.0,
    "named_in_markup": 3.5,
    "named_in_keys": 3.0,
    "named_in_label": 2.5,
    "names_other_field": -2.0,
    "names_other_meaning": -5.0,
    "unknown_label": -1.0,
    "same_names": 3.5,
    "same_label": 2.5,
    "same_heading": 1.0,
    "same_tag": 2.5,
    "text_pieces": 2.0,
    "headline_distance": 4.5,
    "surrounding_text": 1.0,
    "count": 3.0,
    "first_of_kind": 1.5,
    "in_boilerplate": -1.5,
    "was_other_text": -3.0,
    "newly_embedded": -3.0,
    "path_held_other": -1.5,
    "new_attribute": -3.0,
    "partial_text": -3.0,
    "includes_label": -2.0,
    "unnamed": -4.0,
    "page_rebuilt": 2.0,
    "list_complete": 3.5,
    "list_contiguous": 2.0,
    "list_mixed": -1.5,
    "list_density": 2.5,
    "list_duplicates": -2.5,
}
# Of 0.1, 0.25, 0.5 and 1, this gave the lowest log loss on left-out sites, with all weights free.
PRIOR_DEVIATION = 0.25
# These add the same to every location, so they only decide how often the answer is "not here". The
# corpus leaves out fields whose value cannot be reached, so it would teach the learner to guess.
NOT_FITTED = ("bias", "page_rebuilt", "rare_type")
FOLDS = 5
NEWTON_STEPS = 30


def collect(folder, scoring):
    """Yield a choice for each broken field on each new page of a case."""
    task, schema = redesigns.load(folder)
    truth = json.loads((folder / "truth.json").read_bytes())
    broken = [name for name in schema.fields if truth["fields"][name]["status"] != "intact"]
    if not broken:
        return
    current, known_good = redesigns.known_good_of(folder)
    pages = redesigns.pages(folder, task, "after")
    for name in broken:
        profile, kind = Profile.of(name, current, known_good), task["fields"][name]["type"]
        for page, recorded in zip(pages, truth["after"], strict=True):
            options = defaultdict(list)
            for value, signals in candidates(profile, page_scope(page, known_good)):
                options[tuple(sorted(scoring["keys"](value, kind, page.url)))].append(signals)
            true = tuple(sorted(scoring["keys"](recorded["values"][name], kind, page.url)))
            yield {
                "site": task["site"],
                "options": list(options.values()),
                "true": list(options).index(true) if true in options else None,
            }


def candidates(profile, scope):
    """Yield the value and signals of each location that the learner would consider under PRIOR."""
    scorer = CandidateScorer(profile, scope)
    located = ((location, scorer.signals(location)) for location in scorer.locations())
    with patch.dict(WEIGHTS, PRIOR):
        best = heapq.nlargest(
            SHORTLIST_PER_FINALIST * FINALISTS, located, key=lambda p: weigh(p[1])
        )
    for location, signals in best:
        value = scorer.value(location.nodes)
        if not scorer.fault(location, value):
            yield plain(value.value), signals


def choices_of(track, scoring, cache):
    if not cache.exists():
        found = [choice for folder in redesigns.cases(track) for choice in collect(folder, scoring)]
        cache.write_text(json.dumps(found))
    return json.loads(cache.read_bytes())


def fit(choices):
    """Return the most probable weights, found by Newton's method and rounded to two places."""
    prior = np.array(list(PRIOR.values()))
    tables = [([matrix(option) for option in c["options"]], c["true"]) for c in choices]
    weights, free = prior.copy(), np.array([name not in NOT_FITTED for name in PRIOR])
    for step in range(NEWTON_STEPS):
        gradient = (weights - prior) / PRIOR_DEVIATION**2
        hessian = np.identity(len(prior)) / PRIOR_DEVIATION**2
        for options, true in tables:
            rows, chances = predict_choice(options, weights)
            expected = chances @ rows
            gradient += expected - rows[-1 if true is None else true]
            hessian += (rows.T * chances) @ rows - np.outer(expected, expected)
        # A value's best location can change between steps, so the steps shrink to settle on one.
        weights[free] -= np.linalg.solve(hessian[free][:, free], gradient[free]) / (1 + step / 5)
    return {name: round(float(weight), 2) for name, weight in zip(PRIOR, weights, strict=True)}


def matrix(locations):
    """Return a row for each location, whose product with the weights is its score."""
    centred = ({name: value - NEUTRAL[name] for name, value in s.items()} for s in locations)
    return np.array([[row.get(name, name == "bias") for name in PRIOR] for row in centred], float)


def predict_choice(options, weights):
    """Return each option's best row and its probability. The last option is "not here"."""
    rows = np.array([*(m[np.argmax(m @ weights)] for m in options), np.zeros_like(weights)])
    scores = rows @ weights
    odds = np.exp(scores - scores.max())
    return rows, odds / odds.sum()


def fold_of(site):
    return zlib.crc32(site.encode()) % FOLDS


def fit_folds(choices):
    """Return, for each fold, the weights that were fitted without that fold's sites."""
    return [fit([c for c in choices if fold_of(c["site"]) != fold]) for fold in range(FOLDS)]


def score_left_out(track, fold_weights, scoring, predictions):
    """Run each case end to end with the weights that did not see its site, and sum up the score."""
    with predictions.open("w") as lines:
        for folder in redesigns.cases(track):
            with patch.dict(WEIGHTS, fold_weights[fold_of(redesigns.load(folder)[0]["site"])]):
                print(json.dumps(redesigns.predict(folder, ["builtin"])), file=lines)
    table = scoring["score"](track, predictions)
    broken, intact = table["broken"]["all"], table["intact"]["all"]
    return (
        f"{broken['repaired_right']} of {broken['n']} broken fields right, "
        f"{broken['repaired_wrong'] + broken['silent_break']} wrong; "
        f"{intact['left_right'] + intact['changed_right']} of {intact['n']} intact fields right"
    )


def tracks_of(corpus, cache):
    maker, bare = corpus.parent / "bare.py", cache / "bare"
    if not maker.exists():
        return {"full": corpus}
    if not bare.exists():
        subprocess.run([sys.executable, maker, corpus, bare], check=True)
    return {"full": corpus, "bare": bare}


def run(corpus, cache, out, *, score):
    cache.mkdir(parents=True, exist_ok=True)
    scoring = runpy.run_path(str(corpus.parent / "score.py"))
    tracks = tracks_of(corpus, cache)
    choices = [
        choice
        for name, track in tracks.items()
        for choice in choices_of(track, scoring, cache / f"{name}.json")
    ]
    out.write_text(json.dumps(fit(choices), indent=1) + "\n")
    print(f"Fitted {len(choices)} choices and wrote {out}", flush=True)
    if score:
        fold_weights = fit_folds(choices)
        for name, track in tracks.items():
            result = score_left_out(track, fold_weights, scoring, cache / f"{name}-left-out.jsonl")
            print(f"Left-out sites, {name} track: {result}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument(
        "--cache", type=Path, help="keep the signals here for reuse; empty it when a signal changes"
    )
    parser.add_argument("--out", type=Path, default=WEIGHTS_FILE)
    parser.add_argument("--no-score", action="store_true", help="skip the slow left-out score")
    options = parser.parse_args()
    corpus = options.corpus.resolve()
    if not (redesigns.cases(corpus) and (corpus.parent / "score.py").exists()):
        parser.error(f"expected {corpus}/<case>/task.json, and score.py in {corpus.parent}")
    with tempfile.TemporaryDirectory() as scratch:
        run(corpus, options.cache or Path(scratch), options.out, score=not options.no_score)


if __name__ == "__main__":
    main()
