"""The repair tools, served to a coding assistant over the Model Context Protocol."""
