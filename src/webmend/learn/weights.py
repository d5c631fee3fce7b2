"""This module combines signals into a weighted sum, in log-odds against "not here"."""

import json
from collections.abc import Mapping
from pathlib import Path

# A signal runs from 0 to 1 and counts from its neutral value, so one that cannot be read (there is
# no recorded value, no embedded data, no old page) counts for nothing.
NEUTRAL = {
    # These signals describe the value.
    "recorded_alike": 0.45,  # It is similar to what was recorded for the same record.
    "recorded_equal": 0.3,  # It equals what was recorded.
    "data_alike": 0.05,  # It is similar to the field's embedded data.
    "data_equal": 0.2,  # It equals that data.
    "known_value": 0.0,  # Another record had it.
    "vocabulary": 0.25,  # It uses the words of the recorded values.
    "text_form": 0.75,  # It is the same kind of text.
    "code_pattern": 0.4,  # It is a code of the same pattern.
    "rare_type": 0.0,  # It is of a type that few texts can be read as.
    "size": 0.7,  # It has about the same length, amount or width.
    "headline_overlap": 0.75,  # It repeats the headline as much as before.
    # These describe its names and labels.
    "named_in_markup": 0.0,  # Its markup has words of the field's name or description.
    "named_in_keys": 0.0,  # Its keys in embedded data have them.
    "named_in_label": 0.0,  # Its label or heading has them.
    "names_other_field": 0.0,  # It is named as another field, or as the description rules out.
    "names_other_meaning": 0.0,  # It is named as another kind of amount, such as a fee.
    "unknown_label": 0.0,  # It has a label that fits neither the field nor the old label.
    "same_names": 0.35,  # Its markup has the old node's names.
    "same_label": 0.4,  # The same words are beside it.
    "same_heading": 0.3,  # It is under the same heading.
    # These describe its position.
    "same_tag": 0.55,  # It is in the same kind of element.
    "text_pieces": 0.7,  # It has as many runs of text.
    "headline_distance": 0.55,  # It is as far from the headline.
    "surrounding_text": 0.6,  # The text around it is of the same kind.
    "count": 0.65,  # The page has as many nodes of its structure.
    "first_of_kind": 0.8,  # It is the first of those nodes.
    "in_boilerplate": 0.0,  # It is now in a menu, a footer or a sidebar.
    "was_other_text": 0.0,  # Its text was something else on the known-good pages.
    "newly_embedded": 0.0,  # It is embedded data, and the old node was not.
    "path_held_other": 0.0,  # Its path used to hold something else.
    "new_attribute": 0.0,  # It is a data attribute that was not read before.
    "partial_text": 0.0,  # It is only part of an element's text.
    "includes_label": 0.0,  # It includes its label.
    "unnamed": 0.0,  # Nothing names it, and the field has no known-good values.
    "page_rebuilt": 0.0,  # The page's names have all changed, so little can match.
    # These describe a list.
    "list_complete": 1.0,  # It takes all the nodes of its items' structure, and no others.
    "list_contiguous": 1.0,  # It leaves out none of its items' siblings.
    "list_mixed": 0.0,  # Some item differs in structure from the rest.
    "list_density": 0.7,  # Its items are as close together as before.
    "list_duplicates": 0.0,  # It repeats items.
}
# `benchmarks/fit_weights.py` writes this file. It holds a weight for each signal, and the bias.
WEIGHTS_FILE = Path(__file__).with_suffix(".json")
WEIGHTS: dict[str, float] = json.loads(WEIGHTS_FILE.read_bytes())


def weigh(signals: Mapping[str, float]) -> float:
    total = WEIGHTS["bias"]
    for name, value in signals.items():
        total += WEIGHTS[name] * (value - NEUTRAL[name])
    return round(total, 6)  # Sums over sets vary in their last digits, which must not break ties.


def tempered(signals: Mapping[str, float], certainty: float) -> dict[str, float]:
    """Move signals towards neutral, for a source that is only partly reliable."""
    neutrals = {name: NEUTRAL[name] for name in signals}
    return {name: n + certainty * (signals[name] - n) for name, n in neutrals.items()}
