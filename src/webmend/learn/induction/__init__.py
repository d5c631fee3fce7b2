"""This package learns a layout from as little as one example.

One example fits many selectors. `matches` finds where its values stand, `options` writes the
selectors that lead there, and `rating` prefers the one that holds on the other rows and pages.
`layouts` does this for each way to divide the page into rows.
"""
