"""Whole jobs for commands and for Dagster: the maintenance loop, and the state of the fleet."""
