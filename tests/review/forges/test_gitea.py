"""What a real Gitea does only now and then. The rest is tested against one, with the syncing."""

import json

from tests.support.crawling import in_turn
from tests.support.web import Reply
from webmend.project.forge import ForgeSettings
from webmend.review.forges import connect

PULL = {"number": 7, "html_url": "", "state": "open", "head": {"ref": "a"}, "base": {"ref": "main"}}


def test_a_pull_request_waits_for_its_push_to_be_taken_in(serve, monkeypatch):
    site = serve({"*": in_turn(Reply("{}", 404), Reply(json.dumps(PULL), 201))})
    settings = ForgeSettings(kind="gitea", url=site.url, repository="acme/crawls")
    monkeypatch.setenv(settings.token_variable, "a-token")
    forge = connect(settings)
    with forge.api.client:
        assert forge.open("a", "main", "A title", "A body").number == 7
