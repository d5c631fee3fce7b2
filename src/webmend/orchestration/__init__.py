"""Dagster as the control room. Assets are thin, and call the same functions as the commands."""
