"""This package checks callbacks written in Python, learning their fields from earlier runs."""
