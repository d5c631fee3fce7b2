"""The one way in which signals are combined: a weighted sum, in log-odds against "not here"."""

import json
from collections.abc import Mapping
from pathlib import Path

# A signal runs from 0 to 1 and counts from its neutral value, so one that cannot be read (there is
# no recorded value, no embedded data, no old page) counts for nothing.
NEUTRAL = {
    # The value
    "recorded_alike": 0.45,  # it is like what was recorded for the same record
    "recorded_equal": 0.3,  # it is just that
    "data_alike": 0.05,  # embedded data for this field says much the same
    "data_equal": 0.2,  # or just the same
    "known_value": 0.0,  # another record had it
    "vocabulary": 0.25,  # it is in the words of the recorded values
    "text_form": 0.75,  # the same kind of text
    "code_pattern": 0.4,  # a code of the same pattern
    "rare_type": 0.0,  # of a type that few texts are
    "size": 0.7,  # of about the same length, amount or width
    "headline_overlap": 0.75,  # it repeats the headline as much as it did
    # What it is called
    "named_in_markup": 0.0,  # its markup bears the field's name or description
    "named_in_keys": 0.0,  # or its keys do, in embedded data
    "named_in_label": 0.0,  # so do the words beside it, or its heading
    "names_other_field": 0.0,  # they name another field, or what the description rules out
    "names_other_meaning": 0.0,  # or another kind of amount: a fee, a former price
    "unknown_label": 0.0,  # it has a label of its own, and a strange one
    "same_names": 0.35,  # the markup calls it what it called the old node
    "same_label": 0.4,  # the same words stand beside it
    "same_heading": 0.3,  # it stands under the same heading
    # Where it stands
    "same_tag": 0.55,  # in the same kind of element
    "text_pieces": 0.7,  # made of as many pieces of text
    "headline_distance": 0.55,  # as far from the headline
    "surrounding_text": 0.6,  # amid text of the same kind
    "count": 0.65,  # as many of its kind
    "first_of_kind": 0.8,  # and the first of them
    "in_boilerplate": 0.0,  # in a menu, a footer, a sidebar or the like, unlike before
    "was_other_text": 0.0,  # its text stood on the known-good pages as something else
    "newly_embedded": 0.0,  # it is embedded data, unlike before
    "path_held_other": 0.0,  # at a path that used to hold something else
    "new_attribute": 0.0,  # it is a data attribute, unlike before
    "partial_text": 0.0,  # it is only part of an element's text
    "includes_label": 0.0,  # it includes its label
    "unnamed": 0.0,  # nothing names it, and the field has no past to go by
    "page_rebuilt": 0.0,  # the whole page is named anew, so little could have stayed the same
    # A list
    "list_complete": 1.0,  # it takes all the nodes that are built like its items, and no others
    "list_contiguous": 1.0,  # it leaves out none of its items' siblings
    "list_mixed": 0.0,  # some item is built unlike the rest
    "list_density": 0.7,  # its items stand as close together as before
    "list_duplicates": 0.0,  # it says things twice
}
# `benchmarks/fit_weights.py` writes this file. It holds a weight for each signal, and the bias.
WEIGHTS_FILE = Path(__file__).with_suffix(".json")
WEIGHTS: dict[str, float] = json.loads(WEIGHTS_FILE.read_bytes())


def weigh(signals: Mapping[str, float]) -> float:
    total = WEIGHTS["bias"]
    for name, value in signals.items():
        total += WEIGHTS[name] * (value - NEUTRAL[name])
    return round(total, 6)  # sums over sets differ in their last digits, which must break no tie


def tempered(signals: Mapping[str, float], certainty: float) -> dict[str, float]:
    """The same signals from a source that is only partly believed."""
    neutrals = {name: NEUTRAL[name] for name in signals}
    return {name: n + certainty * (signals[name] - n) for name, n in neutrals.items()}
