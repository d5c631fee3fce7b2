"""These folders hold the files that a new project starts with."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the example inside the package. In a checkout it is the repository's root.
EXAMPLE = PACKAGE / "_example" if (PACKAGE / "_example").is_dir() else PACKAGE.parents[1]
TEMPLATES = PACKAGE / "templates"  # what only a user's project needs
