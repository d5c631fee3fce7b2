"""From example pages to field selectors."""
