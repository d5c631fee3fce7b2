"""These limits bound the work of extraction. Each is far above real use."""

MAX_PAGE_BYTES = 32 * 2**20
MAX_DEPTH = 2048  # libxml2 stops there
MAX_PDF_PAGES = 500
MAX_CELLS = 1_000_000  # of a CSV
MAX_VALUES = 1_000_000  # in the data of a script that is not plain JSON
MAX_ROWS = 10_000
MAX_MATCHES = 100_000
REGEX_SECONDS = 1.0
XPATH_SECONDS = 3.0  # of processor time, like the next
ROWS_SECONDS = 30.0  # for all the rows of a page


class Unreadable(Exception):
    """A page is damaged, or it or a selector on it goes past a limit. The message says which."""
