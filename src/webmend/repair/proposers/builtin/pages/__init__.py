"""Pages, indexed for the search: their text, markup, labels and embedded data."""
