"""A project whose remote is on Gitea, and what its reviewer can do on the website."""

import base64

import git

from tests.support.gitea import eventually
from tests.support.projects import write
from webmend.history.cases import Cases
from webmend.operate.scaffold import commit_files
from webmend.project import Family, Project
from webmend.review.pulls import WARNING, sync


class Team:
    def __init__(self, gitea, project, **options):
        self.gitea, self.name, self.project = gitea, gitea.new_repository(**options), project
        self.cases, self.repo = Cases(project.state), git.Repo(project.root)
        self.url = f"{gitea.url}/{self.name}.git"
        self.repo.create_remote("origin", self.url)
        self.configure()
        commit_files(project, "Name the forge", "repair/policy.yaml")

    def configure(self, **settings):
        forge = {"kind": "gitea", "url": self.gitea.url, "repository": self.name} | settings
        write(self.project.root, {"repair/policy.yaml": f"forge: {forge}"})

    def set_up(self):
        """As the manual says: push, and then protect."""
        self.git("push", "-u", "origin", "main")
        eventually(lambda: not self.call("GET", "")["empty"])
        self.protect()
        return self

    def protect(self, **rules):
        self.gitea.client.delete(f"/repos/{self.name}/branch_protections/main")
        self.call("POST", "/branch_protections", rule_name="main", **rules)

    def git(self, *arguments, folder=None):
        """As the user, who can log in."""
        login = self.project.policy().forge.git_environment()
        identity = ("-c", "user.name=user", "-c", "user.email=user@example.com")
        repo = git.Git(folder or self.project.root)
        return repo.execute(["git", *identity, *map(str, arguments)], env=login)

    def clone(self, folder):
        self.git("clone", self.url, folder)
        return Project(folder)

    def sync(self):
        notes = sync(self.project)
        assert not [note for note in notes if note.startswith(WARNING)], notes
        return notes

    def warnings(self):
        return "\n".join(note for note in sync(self.project) if note.startswith(WARNING))

    def case(self, name="product"):
        return self.cases.get(f"shop-{name}-1")

    def family(self, name="product"):
        return Family(self.project, "shop", name)

    def rollout(self, name="product"):
        return self.family(name).selectors.rollout()

    def commit(self, files):
        commit_files(write(self.project.root, files), "Edit by hand", *files)

    def call(self, method, path, **body):
        return self.gitea.call(method, f"/repos/{self.name}{path}", **body)

    def pull(self, number=1):
        return self.call("GET", f"/pulls/{number}")

    def pull_count(self):
        response = self.gitea.client.get(f"/repos/{self.name}/pulls?state=all")
        return int(response.headers["x-total-count"])

    def open_pulls(self):
        pulls = (self.pull(number + 1) for number in range(self.pull_count()))
        return [pull for pull in pulls if pull["state"] == "open"]

    def files(self, number):
        self.git("fetch", "origin", "main", f"+refs/pull/{number}/head:refs/looked-at")
        return self.git("diff", "--name-only", "origin/main...refs/looked-at").split()

    def comments(self, number=1):
        return [comment["body"] for comment in self.call("GET", f"/issues/{number}/comments")]

    def status(self, number=1):
        commit = self.tip(self.pull(number)["head"]["ref"])
        statuses = self.call("GET", f"/commits/{commit}/status")["statuses"] or []
        return {status["context"]: status["status"] for status in statuses}.get("webmend/replay")

    def tip(self, branch):
        return self.git("ls-remote", "origin", f"refs/heads/{branch}").partition("\t")[0]

    def settle(self, number):
        """Gitea takes in a push to a pull request in the background."""
        branch = self.pull(number)["head"]["ref"]
        ref = f"refs/pull/{number}/head"
        eventually(lambda: self.git("ls-remote", "origin", ref).startswith(self.tip(branch)))

    def merge(self, number=1, style="merge"):
        self.settle(number)
        self.gitea.merge(self.name, number, style)

    def refusal(self, number=1):
        """Why the merge button does not work."""
        path, answers = f"/repos/{self.name}/pulls/{number}/merge", []

        def has_decided():
            answers.append(self.gitea.client.post(path, json={"Do": "merge"}).text)
            return "try again later" not in answers[-1]

        self.settle(number)
        eventually(has_decided)
        return answers[-1]

    def close(self, number=1):
        self.call("PATCH", f"/pulls/{number}", state="closed")

    def reopen(self, number=1):
        self.call("PATCH", f"/pulls/{number}", state="open")

    def read(self, branch, path):
        return self.gitea.client.get(f"/repos/{self.name}/raw/{path}?ref={branch}").text

    def edit(self, branch, path, text):
        """As in the forge's own editor."""
        found = self.gitea.client.get(f"/repos/{self.name}/contents/{path}?ref={branch}")
        method, sha = ("PUT", {"sha": found.json()["sha"]}) if found.is_success else ("POST", {})
        content = base64.b64encode(text.encode()).decode()
        self.call(method, f"/contents/{path}", branch=branch, content=content, **sha)

    def propose_by_hand(self, path, text):
        """A person's own pull request. Returns its number."""
        branch = f"by-hand-{self.pull_count()}"
        self.call("POST", "/branches", new_branch_name=branch, old_ref_name="main")
        self.edit(branch, path, text)
        self.gitea.open_pull(self.name, branch)
        return self.pull_count()

    def change_main(self, path, text):
        self.merge(self.propose_by_hand(path, text), "squash")

    def branches(self):
        listed = self.git("ls-remote", "--heads", "origin").splitlines()
        return sorted(line.partition("refs/heads/")[2] for line in listed)
