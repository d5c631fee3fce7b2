"""Stand-ins for SearXNG and SerpApi. Each takes pages of results, or replies to send instead."""

import json
from urllib.parse import parse_qsl, urlsplit

from tests.support.web import Reply

KEY = "5e1f" * 16


def reply(data, status=200):
    return Reply(json.dumps(data), status, {"Content-Type": "application/json"})


def parameters(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def searxng(*pages, unresponsive=()):
    def answer(request):
        asked = parameters(request)
        if urlsplit(request.path).path != "/search":
            return Reply("Page not found", 404)
        if asked.get("format") != "json":
            return "<html><body>Results for people</body></html>"
        [page] = pages[int(asked["pageno"]) - 1 :][:1] or [[]]
        if isinstance(page, Reply):
            return page
        results = [
            {"url": url, "title": "A\x1b[2J title", "content": "", "engine": "bing", "score": 1.0}
            for url in page
        ]
        empty = {name: [] for name in ("answers", "corrections", "infoboxes", "suggestions")}
        found = {"query": asked["q"], "results": results, "unresponsive_engines": unresponsive}
        return reply(found | empty)

    return {"*": answer}


def serpapi(*pages):
    def answer(request):
        asked = parameters(request)
        if urlsplit(request.path).path != "/search.json":
            return Reply("Not found", 404)
        if asked.get("api_key") != KEY:
            help_page = "https://serpapi.com/manage-api-key"
            return reply(
                {"error": f"Invalid API key. Your API key should be here: {help_page}"}, 401
            )
        start = int(asked.get("start", 0))
        [page] = pages[start // 10 :][:1] or [[]]
        if isinstance(page, Reply):
            return page
        found = {"search_metadata": {"id": "6540ac26", "status": "Success"}}
        if not page:
            found["search_information"] = {"organic_results_state": "Fully empty"}
            return reply(found | {"error": "Google hasn't returned any results for this query."})
        found["organic_results"] = [
            {"position": n, "title": "A title", "link": url} for n, url in enumerate(page, 1)
        ]
        found["serpapi_pagination"] = {"current": start // 10 + 1}
        if pages[start // 10 + 1 :]:
            following = f"http://{request.headers['Host']}/search.json?q=x&start={start + 10}"
            found["serpapi_pagination"]["next"] = following
        return reply(found)

    return {"*": answer}
