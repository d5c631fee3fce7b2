"""The forges that pull requests can be opened on."""

from webmend.project.forge import ForgeSettings
from webmend.review.forges.api import ForgeError, RateLimitError
from webmend.review.forges.forge import Forge, Pull
from webmend.review.forges.gitea import Gitea
from webmend.review.forges.github import GitHub

__all__ = ["Forge", "ForgeError", "Pull", "RateLimitError", "connect"]


def connect(settings: ForgeSettings) -> Forge:
    return GitHub(settings) if settings.kind == "github" else Gitea(settings)
