"""Check a project and its machine. Each diagnosis says how to fix the problem."""

from webmend.operate.doctor import files, machine
from webmend.operate.doctor.diagnoses import Diagnoses, Diagnosis
from webmend.project import Project

CHECKS = {
    "files": (files.contents, files.unread_files, files.families, files.references),
    "git": (machine.git_version, machine.repository),
    "state": (machine.state,),
    "browser": (machine.browser,),
    "model": (machine.model,),
    "forge": (machine.forge,),
}


def examine(project: Project) -> dict[str, list[Diagnosis]]:
    """Return each check's diagnoses. A fault that stops several is reported by the first."""
    diagnoses, results = Diagnoses(project.root), {}
    for name, steps in CHECKS.items():
        before = len(diagnoses.all)
        for step in steps:
            diagnoses.attempt(step, project, diagnoses)
        if found := diagnoses.all[before:]:
            results[name] = found
        elif name == "files":
            results[name] = [Diagnosis("ok", "every file loads")]
    return results
