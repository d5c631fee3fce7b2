"""Spiders that are written in Python: watching them, and taking over their fields one by one."""
