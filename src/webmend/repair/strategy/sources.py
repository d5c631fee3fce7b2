"""Taking the data where a shell takes it: from the JSON that it embeds, or from its own API."""

from webmend.crawl.fetcher import Fetched
from webmend.extract import Page
from webmend.project.secrets import scrub_url
from webmend.project.strategy import Api, Strategy
from webmend.repair.strategy.bench import Bench
from webmend.skills.features.documents import Document, documents_of, jmespath_of, leaves
from webmend.skills.features.values import missing
from webmend.skills.probes.calls import data_calls, mapping

CALLS = 2
AS_A_SCRIPT = {"X-Requested-With": "XMLHttpRequest"}


def embedded(bench: Bench, base: Strategy, _: Fetched) -> None:
    if strategy := reading_embedded(bench, base):
        bench.suppose("the shell carries its data as JSON", strategy)


def reading_embedded(bench: Bench, base: Strategy) -> Strategy | None:
    """With a marker where the JSON holds a recorded value, so that the page check passes it."""
    page = bench.look(bench.over_http(base)).page
    markers = (
        document.selector(jmespath_of(path))
        for value in bench.trouble.values_of(bench.url)
        for document in (documents_of(page) if page else ())
        for path, leaf in leaves(document.data)
        if str(leaf) == value and document.holder
    )
    marker = next(markers, None)
    return bench.over_http(base, markers=[marker]) if marker else None


def own_api(bench: Bench, base: Strategy, seen: Fetched) -> None:
    for api in _apis(bench, bench.url, seen)[:CALLS]:
        strategy = bench.over_http(base, api=_for_every_page(bench, base, api))
        trial = bench.suppose("the page now gets its data from an API", strategy)
        if trial.fetched and trial.fetched[bench.url].outcome != "valid":
            revised = strategy.model_copy(update={"headers": base.headers | AS_A_SCRIPT})
            trial = bench.suppose("its API answers only a request from a script", revised)
        if trial.passed:
            return


def _for_every_page(bench: Bench, base: Strategy, api: Api) -> Api:
    """A listing's first page has no number in its address, and so shows nothing of the paging."""
    trouble = bench.trouble
    urls = [*trouble.failing, *(example.page.url for example in trouble.known_good)]
    if not (misfit := next((url for url in urls if not api.address_for(url)), None)):
        return api
    [seen] = bench.fetch([misfit], bench.in_browser(base))
    pair = [api, *_apis(bench, misfit, seen)[:1]]
    general, *particular = sorted(pair, key=lambda one: "{1}" not in one.url)
    return Api(match="|".join(one.match for one in (general, *particular)), url=general.url)


def _apis(bench: Bench, url: str, seen: Fetched) -> list[Api]:
    """For the JSON answers that hold what was recorded, name the page, or are shown by it."""
    known, shown = bench.trouble.values_of(url), [page.url for page in data_calls(seen)]

    def signs(answer: Page) -> tuple[int, bool, bool]:
        held = len(known) - len(missing(known, Document(None, answer.json).text))
        return held, "{1}" in mapping(url, answer.url).url, answer.url in shown

    answers = [
        Page(call.url, call.body, call.content_type)
        for call in seen.api_calls
        if (call.method, call.status) == ("GET", 200) and scrub_url(call.url) == call.url
    ]
    telling = sorted((a for a in answers if a.json and any(signs(a))), key=signs, reverse=True)
    return [mapping(url, answer.url) for answer in telling]
