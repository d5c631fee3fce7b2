"""Where a target could stand, and how much speaks for each place."""
