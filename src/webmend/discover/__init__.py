"""Find sites with a search service, and rank them by the fields that can be read there."""
