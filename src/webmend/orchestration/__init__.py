"""Run the loop under Dagster. Assets are thin, and call the same functions as the commands."""
