"""Ways in which the job board may come to serve the same jobs."""

import json
from urllib.parse import parse_qs, urlsplit

from tests.support.board import LAST, NOT_FOUND, Board, as_json, bare, library, number, page
from tests.support.web import Reply


def redirect(to, cookie=None):
    return Reply(
        "", 302, {"Location": to} | ({"Set-Cookie": f"{cookie}; Path=/"} if cookie else {})
    )


class LoadMore(Board):
    control, keeps_pages = "<button id='more' onclick='more()'>Load more</button>", True
    script = ""

    def answer(self, path):
        if path.startswith("/fragment/"):
            return self.cards(int(path.rpartition("/")[2]))
        return super().answer(path)

    def pager(self, n):
        return self.control

    def list_page(self, n):
        script = f"""let n = {n}; async function more() {{
            if (n >= {LAST}) return;
            const rows = await (await fetch('/fragment/' + ++n)).text();
            document.querySelector('.jobs').insertAdjacentHTML('beforeend', rows);
            if (n >= {LAST}) document.querySelector('#more')?.remove() }} {self.script}"""
        return page(self.listing(n), script) if n == 1 or self.keeps_pages else NOT_FOUND


class Endless(LoadMore):
    control, keeps_pages = "<div class='end' style='margin-top: 2000px'></div>", False
    script = """new IntersectionObserver(seen => seen[0].isIntersecting && more(),
        {rootMargin: '50px'}).observe(document.querySelector('.end'));
        const style = document.head.appendChild(document.createElement('style'));
        style.textContent = '.card {height: 300px}'"""


class TurnsByScript(LoadMore):
    control = "<button onclick='location.search = `?page=${n + 1}`'>›</button>"


class Moved(Board):
    pattern, redirects = "/careers/{number}", False

    def href(self, job):
        slug = job["title"].lower().replace(" ", "-")
        return self.pattern.format(number=number(job), slug=slug, town=job["town"].lower())

    def answer(self, path):
        moved = {Board.href(self, job): self.href(job) for job in self.jobs()}
        return redirect(moved[path]) if self.redirects and path in moved else super().answer(path)


class SectionMoved(Moved):
    """The list moves too, and only the home page says where to."""

    def list_href(self, n):
        return "/careers/" + f"page/{n}/" * (n > 1)

    def answer(self, path):
        if path == self.home and self.redirects:
            return redirect("/careers/")
        if path == "/":
            return page("<h1>Welcome</h1><p>We hire. <a href='/careers/'>Work with us</a></p>")
        return super().answer(path)


class MovedAndRedesigned(Moved):
    def cards(self, n):
        return super().cards(n).replace("class='card'", "class='vacancy'")

    def facts(self, job):
        return super().facts(job).replace("class='", "data-fact='")


REGIONS = {"us": "United States", "ie": "Ireland", "uk": "Britain"}


class Chooser(Board):
    """Each region pays differently, and the known salaries are those of the last."""

    regions, control, redirects = REGIONS, "links", False

    def region(self):
        return self.cookie("region")

    def jobs(self):
        extra = {"us": 9000, "ie": 2500}.get(self.region(), 0)
        return [job | {"salary": f"{float(job['salary']) + extra}"} for job in super().jobs()]

    def answer(self, path):
        if path.startswith("/choose"):
            given = parse_qs(self.request.body.decode() or urlsplit(path).query)
            return redirect("/", f"region={given['r'][0]}")
        if self.region() or path == "/robots.txt":
            return super().answer(path)
        if self.redirects and path != "/welcome":
            return redirect("/welcome")
        return page(f"<h1>Where are you looking for work?</h1>{self.choices()}")

    def choices(self):
        one, whole = {
            "links": ("<li><a href='/choose?r={0}'>{1}</a></li>", "<ul>{}</ul>"),
            "buttons": (
                """<button onclick="document.cookie='region={0}; path=/'; location.reload()">"""
                "{1}</button>",
                "<div>{}</div>",
            ),
            "form": (
                "<option value='{0}'>{1}</option>",
                "<form method='post' action='/choose'><select name='r'>{}</select>"
                "<button>Go</button></form>",
            ),
        }[self.control]
        return whole.format("".join(one.format(*pair) for pair in self.regions.items()))


class ChooserOfFolders(Chooser):
    def region(self):
        return next((name for name in self.regions if f"/{name}/" in self.request.path), None)

    def href(self, job):
        return f"/{self.region()}{super().href(job)}"

    def list_href(self, n):
        return f"/{self.region()}{super().list_href(n)}"

    def choices(self):
        return " ".join(f"<a href='/{key}/'>{name}</a>" for key, name in self.regions.items())


class ReloadingConsent(Board):
    wall = "<div id='cookie-banner' role='dialog'><p>We use cookies.</p>{}</div>"
    label, value = "Accept all", "'consent=yes; path=/'"

    def answer(self, path):
        if self.cookie("consent") or path == "/robots.txt":
            return super().answer(path)
        button = f"<button onclick='agree()'>{self.label}</button>"
        script = f"function agree() {{ document.cookie = {self.value}; location.reload() }}"
        return bare(self.wall.format(button), script)


class Framed(Board):
    lists, heading = True, ""

    def answer(self, path):
        if not path.startswith("/embed/"):
            return super().answer(path)
        inner = path.removeprefix("/embed")
        parts = {self.href(job): self.article(job) for job in self.jobs()}
        parts |= {self.list_href(n): self.listing(n) for n in range(1, LAST + 1)}
        return bare(parts[inner]) if inner in parts else NOT_FOUND

    def frame(self, path):
        return page(f"{self.heading}<iframe src='/embed{path}'></iframe>")

    def list_page(self, n):
        return self.frame(self.list_href(n)) if self.lists else super().list_page(n)

    def job_page(self, job):
        return self.frame(self.href(job))


class FramedWidget(Framed):
    """The frame's links are relative, so that they lead to the frame's own addresses."""

    heading = "<h1>Careers</h1><p>We are always glad to hear from you, whatever you do.</p>"

    def pager(self, n):
        return f"<a rel='next' href='?page={n + 1}'>Next</a>" * (n < LAST)


class Shadowed(Board):
    is_declared = False

    def shadow(self, markup):
        if self.is_declared:
            return page(f"<div><template shadowrootmode='open'>{markup}</template></div>")
        script = f"""customElements.define('job-view', class extends HTMLElement {{
            connectedCallback() {{ this.attachShadow({{mode: 'open'}}).innerHTML =
                String.fromCharCode(...{[*map(ord, markup)]}) + '<slot></slot>' }} }})"""
        return page("<job-view></job-view>", script)

    def list_page(self, n):
        return self.shadow(self.listing(n))

    def job_page(self, job):
        return self.shadow(self.article(job))


class App(Board):
    """Every page is one shell, whose script asks an API for what the address names."""

    source = ""

    def answer(self, path):
        if path.startswith("/lib/"):
            return library(path.removeprefix("/lib/"))
        for job in self.jobs():
            if path == f"/api/jobs/{number(job)}":
                return as_json({"job": self.data(job)})
        if path.startswith("/api/jobs?page="):
            n = int(path.partition("=")[2])
            return as_json({"jobs": [*map(self.data, self.on_page(n))], "more": n < LAST})
        return super().answer(path)

    def data(self, job):
        pay = {"amount": float(job["salary"]), "currency": "GBP"}
        place = {"id": int(number(job)), "location": job["town"]}
        return {"reference": job["ref"], "name": job["title"], "pay": pay} | place

    def list_page(self, _):
        scripts = "".join(f"<script src='/lib/{file}'></script>" for file in self.files)
        shared = f"""const id = location.pathname.split('/')[2], home = {json.dumps(self.home)};
            const first = +(new URLSearchParams(location.search).get('page') ?? 1);
            const get = path => fetch(path).then(answer => answer.json());
            const pounds = n =>
                n.toLocaleString('en-GB', {{style: 'currency', currency: 'GBP'}});"""
        return bare(f"<div id='root'></div>{scripts}", shared + self.source)

    job_page = list_page


class ReactApp(App):
    """It has new markup, and a button in place of its links to further pages."""

    files = ("react/umd/react.production.min.js", "react-dom/umd/react-dom.production.min.js")
    source = """
        const h = React.createElement;
        function Job() {
          const [job, setJob] = React.useState();
          React.useEffect(() => { get('/api/jobs/' + id).then(data => setJob(data.job)) }, []);
          const fact = (label, text) => h('p', null, h('b', null, label), h('span', null, text));
          return job ? h('main', null, h('h1', null, job.name), fact('Reference', job.reference),
            fact('Town', job.location), fact('Salary', pounds(job.pay.amount))) : 'Loading…';
        }
        function Jobs() {
          const [n, setN] = React.useState(first), [list, setList] = React.useState({jobs: []});
          React.useEffect(() => { get('/api/jobs?page=' + n).then(
            data => setList(old => ({...data, jobs: [...old.jobs, ...data.jobs]}))) }, [n]);
          return h('main', null, h('h1', null, 'Latest vacancies'), list.jobs.map(job =>
            h('div', {key: job.id, className: 'JobCard'},
              h('a', {href: '/jobs/' + job.id}, job.name))),
            list.more && h('button', {onClick: () => setN(n + 1)}, 'Show more'));
        }
        ReactDOM.createRoot(document.getElementById('root')).render(h(id ? Job : Jobs));
    """


class VueApp(App):
    """It has new markup, and keeps its links."""

    files = ("vue/dist/vue.global.prod.js",)
    source = """
        Vue.createApp({
          data: () => ({job: null, list: null, first, home}),
          methods: {pounds},
          async created() {
            if (id) this.job = (await get('/api/jobs/' + id)).job;
            else this.list = await get('/api/jobs?page=' + first);
          },
          template: `<main v-if="job"><h1>{{ job.name }}</h1><table>
              <tr><th>Reference</th><td>{{ job.reference }}</td></tr>
              <tr><th>Town</th><td>{{ job.location }}</td></tr>
              <tr><th>Salary</th><td>{{ pounds(job.pay.amount) }}</td></tr></table></main>
            <main v-else-if="list"><h1>Latest vacancies</h1><section class="results">
              <article v-for="job in list.jobs">
              <h2><a :href="'/jobs/' + job.id">{{ job.name }}</a></h2>
              {{ job.location }}</article></section>
              <a v-if="list.more" class="pager-next"
                :href="home + '?page=' + (first + 1)">Next</a></main>`,
        }).mount('#root');
    """


class Rendered(App):
    """A script writes the very markup that the server did, so no crawl fails."""

    def list_page(self, n):
        return self.drawn(self.listing(n), f"/api/jobs?page={n}")

    def job_page(self, job):
        return self.drawn(self.article(job), f"/api/jobs/{number(job)}")

    def drawn(self, markup, call):
        text = f"String.fromCharCode(...{[*map(ord, f'<main>{markup}</main>')]})"
        return bare("<div id='root'></div>", f"fetch('{call}').then(() => root.innerHTML = {text})")
