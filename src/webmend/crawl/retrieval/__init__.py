"""From a URL to a checked page: engines, politeness, retries and fallback."""
