"""The language models that may propose, as `repair/policy.yaml` gives them."""

from webmend.project.base import Model


class ModelPolicy(Model):
    """Which endpoints to ask, in which order, and what they may cost."""
