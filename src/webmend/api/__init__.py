"""The fetch endpoint: usable content for a URL, behind keys, limits and a guard."""
