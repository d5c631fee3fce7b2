"""This package is the fast path: the Scrapy spider, its engines, the router and the page check."""
