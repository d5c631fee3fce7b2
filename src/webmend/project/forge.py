"""Where pull requests are opened, as `repair/policy.yaml` gives it."""

from webmend.project.base import Model


class ForgeSettings(Model):
    """GitHub, or Gitea and Forgejo."""
