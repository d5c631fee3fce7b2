"""Callbacks that are written in Python: all that is known of their fields is learnt from runs."""
