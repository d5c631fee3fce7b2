"""Jobs that the commands and Dagster share, such as the maintenance loop, status and export."""
