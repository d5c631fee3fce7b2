"""This package repairs a Python spider where it stands, by changing its string literals.

A replay traces the callback's queries on known-good pages. Those are translated into selectors,
which the usual proposers repair and the usual gate judges. The answers are then written in the
old queries' languages, and the patched callback is replayed.
"""
