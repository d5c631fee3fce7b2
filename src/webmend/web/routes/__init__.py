"""Each module holds the routes of one page."""
