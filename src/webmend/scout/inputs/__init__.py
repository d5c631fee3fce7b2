"""This package reads what a person gives the scout."""
