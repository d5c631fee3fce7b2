"""`v<N>.yaml` under `spiders/<site>/<family>/`: how one family's pages are retrieved."""

from webmend.project.base import Stored


class Strategy(Stored):
    """Engine settings that a family uses in place of its site's."""
