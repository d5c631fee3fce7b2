"""Files that webmend would pass over in silence, because of their names or places."""

import re

from webmend.operate.doctor.diagnoses import Diagnoses
from webmend.project import Project
from webmend.project.base import NAME

VERSION = r"[^/]+/[^/]+/(v[1-9]\d*|rollout)\.yaml"
# For each folder: the YAML files that are read there, and the same in words.
EXPECTED = {
    "spiders": (
        rf"{NAME.pattern}\.yaml|{VERSION}",
        "<site>.yaml, or <site>/<family>/ and v<N>.yaml or rollout.yaml",
    ),
    "selectors": (
        rf"[^/]+/[^/]+/schema\.yaml|{VERSION}",
        "<site>/<family>/ and schema.yaml, v<N>.yaml or rollout.yaml",
    ),
    "datasets": (rf"{NAME.pattern}\.yaml", "<name>.yaml"),
    "repair": (r"policy\.yaml|.+/.+", "policy.yaml"),
    "skills": (r"[^/]+/(?:playbook\.yaml|(?!playbook\b).+)", "<name>/playbook.yaml"),
}
LOOKS_LIKE_YAML = re.compile(r"[^.].*\.ya?ml(\.txt)?", re.I)


def unread_files(project: Project, findings: Diagnoses) -> None:
    for top, (pattern, words) in EXPECTED.items():
        folder = project.root / top
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder).as_posix()
            if LOOKS_LIKE_YAML.fullmatch(path.name) and not re.fullmatch(pattern, name):
                findings.add("fault", "is never read", f"name it {top}/{words}", path)
    for folder in sorted(project.root.glob("skills/[!._]*/")):
        if not (folder / "SKILL.md").exists():
            findings.add("fault", "has no SKILL.md", "add one, or remove the folder", folder)
    if (path := project.root / "repair" / "check.py").exists():
        findings.add("fault", "is never read", "name it repair/checks.py", path)
    if (path := project.root / "selectors" / "__init__.py").exists():
        problem = "hides Python's own module `selectors`, which breaks asyncio"
        findings.add("fault", problem, "delete it", path)
