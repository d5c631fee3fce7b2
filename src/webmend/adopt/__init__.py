"""This package watches spiders written in Python, and takes over their fields one by one."""
