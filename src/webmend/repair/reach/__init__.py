"""This package tells which known records a crawl has lost, and whether a change reaches them."""
