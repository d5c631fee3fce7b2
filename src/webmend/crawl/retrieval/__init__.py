"""This package turns a URL into a checked page, with engines, politeness, retries and fallback."""
