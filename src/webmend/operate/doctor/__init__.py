"""Checks of a project and its machine. Each finding says how to fix it."""

from webmend.operate.doctor import files, machine, sites
from webmend.operate.doctor.diagnoses import Diagnoses, Diagnosis
from webmend.project import Project

CHECKS = {
    "files": (files.contents, files.unread_files, sites.families, sites.surroundings),
    "git": (machine.repository,),
    "state": (machine.state,),
    "browser": (machine.browser,),
    "model": (machine.model,),
    "forge": (machine.forge,),
}


def examine(project: Project) -> dict[str, list[Diagnosis]]:
    """The findings of each check. A fault that stops several is reported by the first."""
    findings, results = Diagnoses(project.root), {}
    for name, steps in CHECKS.items():
        before = len(findings.all)
        for step in steps:
            findings.attempt(step, project, findings)
        if found := findings.all[before:]:
            results[name] = found
        elif name == "files":
            results[name] = [Diagnosis("ok", "every file loads")]
    return results
