"""Selectors for a given place, as a careful engineer would write them."""
