"""This package finds and replays settings for a family whose pages no engine retrieves."""
