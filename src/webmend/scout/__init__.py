"""The scout: from a URL and what is wanted to a reviewed change that crawls the site."""
