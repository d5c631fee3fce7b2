"""The fetch endpoint returns usable content for a URL, behind keys, limits and a guard."""
