"""This package finds a site's page families and the links between them, from a start URL."""
