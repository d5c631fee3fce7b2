"""This package reads a project's files as validated models."""

from webmend.project.layout import Family, Project

__all__ = ["Family", "Project"]
