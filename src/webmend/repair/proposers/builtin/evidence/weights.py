"""The one way in which signals are combined: a weighted sum, in log-odds against "not here"."""

from collections.abc import Mapping

# A signal runs from 0 to 1 and counts from its neutral value, so one that cannot be read (there is
# no recorded value, no embedded data, no old page) counts for nothing.
#   signal: (weight, neutral)
WEIGHTS = {
    # The value
    "recorded": (6.5, 0.45),  # it is like what was recorded for the same record
    "unchanged": (2.0, 0.3),  # it is just that
    "witness": (4.0, 0.05),  # embedded data for this field says much the same
    "sworn": (2.0, 0.2),  # or just the same
    "familiar": (1.5, 0.0),  # another record had it
    "vocabulary": (2.5, 0.25),  # it is in the words of the recorded values
    "form": (2.0, 0.75),  # the same kind of text
    "shape": (3.0, 0.4),  # a code of the same pattern
    "typed": (3.0, 0.0),  # of a type that few texts are
    "size": (4.5, 0.7),  # of about the same length, amount or width
    "echo": (2.0, 0.75),  # it repeats the headline as much as it did
    # What it is called
    "named": (3.5, 0.0),  # its markup bears the field's name or description
    "keyed": (3.0, 0.0),  # or its keys do, in embedded data
    "labelled": (2.5, 0.0),  # so do the words beside it, or its heading
    "misnamed": (-2.0, 0.0),  # they name another field, or what the description rules out
    "miscast": (-5.0, 0.0),  # or another kind of amount: a fee, a former price
    "foreign": (-1.0, 0.0),  # it has a label of its own, and a strange one
    "names": (3.5, 0.35),  # the markup calls it what it called the old node
    "label": (2.5, 0.4),  # the same words stand beside it
    "heading": (1.0, 0.3),  # it stands under the same heading
    # Where it stands
    "tag": (2.5, 0.55),  # in the same kind of element
    "pieces": (2.0, 0.7),  # made of as many pieces of text
    "place": (4.5, 0.55),  # as far from the headline
    "setting": (1.0, 0.6),  # amid text of the same kind
    "count": (3.0, 0.65),  # as many of its kind
    "first": (1.5, 0.8),  # and the first of them
    "framed": (-1.5, 0.0),  # in a menu, a footer, a sidebar or the like, unlike before
    "bystander": (-3.0, 0.0),  # its text stood on the known-good pages as something else
    "unseen": (-3.0, 0.0),  # it is embedded data, unlike before
    "unfaithful": (-1.5, 0.0),  # at a path that used to hold something else
    "attribute": (-3.0, 0.0),  # it is a data attribute, unlike before
    "cut": (-3.0, 0.0),  # it is only part of an element's text
    "uncut": (-2.0, 0.0),  # it includes its label
    "nameless": (-4.0, 0.0),  # nothing names it, and the field has no past to go by
    "rebuilt": (2.0, 0.0),  # the whole page is named anew, so little could have stayed the same
    # A list
    "whole": (3.5, 1.0),  # it takes all the nodes that are built like its items, and no others
    "unbroken": (2.0, 1.0),  # it leaves out none of its items' siblings
    "stray": (-1.5, 0.0),  # some item is built unlike the rest
    "dense": (2.5, 0.7),  # its items stand as close together as before
    "doubled": (-2.5, 0.0),  # it says things twice
}
BIAS = -1.9


def weigh(signals: Mapping[str, float]) -> float:
    total = BIAS
    for name, value in signals.items():
        weight, neutral = WEIGHTS[name]
        total += weight * (value - neutral)
    return round(total, 6)  # sums over sets differ in their last digits, which must break no tie


def tempered(signals: Mapping[str, float], certainty: float) -> dict[str, float]:
    """The same signals from a source that is only partly believed."""
    neutrals = {name: WEIGHTS[name][1] for name in signals}
    return {name: n + certainty * (signals[name] - n) for name, n in neutrals.items()}
