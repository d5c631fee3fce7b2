"""From a start URL to page families and the links between them."""
