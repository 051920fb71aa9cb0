"""The real `gh`, and a mock of GitHub for it to talk to.

gh sends every request to a Unix socket of the world's, so none can leave the machine. The
repositories are real, and git reaches them through a stand-in for ssh.
"""

import json
import re
import shlex
import shutil
import socketserver
import subprocess
import threading
from datetime import UTC, datetime
from functools import cache, partial
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from graphql import GraphQLError, build_schema, graphql_sync

SERVER = "github.localhost"
APP, FORK = "shop/app", "me/app"
TOKEN = "dummy"

# Other hosts, such as a test's VM, are left to the real ssh.
_SSH = """#!/bin/sh
case $* in *.localhost*) ;; *) PATH=${PATH#*"${0%/*}":} exec ssh "$@" ;; esac
for last; do :; done
if [ "$1" = -G ]; then echo "hostname ${last%-alias}"; exit; fi
cd "${0%/*}/../github" && exec sh -c "git ${last#git-}"
"""


def url_of(repository):
    return f"git@{SERVER}:{repository}.git"


def check_run(name, conclusion, job=7, started="10:00", event="pull_request", workflow="CI"):
    """A job of GitHub Actions. With no conclusion, it is running."""
    return {
        "__typename": "CheckRun",
        "name": name,
        "status": "COMPLETED" if conclusion else "IN_PROGRESS",
        "conclusion": conclusion,
        "startedAt": f"2026-01-01T{started}:00Z",
        "detailsUrl": f"http://{SERVER}/{APP}/actions/runs/1/job/{job}",
        "checkSuite": {"workflowRun": {"event": event, "workflow": {"name": workflow}}},
    }


def commit_status(context, state):
    return {"__typename": "StatusContext", "context": context, "state": state}


def remark(login, body, state="COMMENTED", association="MEMBER", kind="User", **fields):
    """A comment or a review."""
    return {
        "author": {"__typename": kind, "login": login},
        "authorAssociation": association,
        **dict.fromkeys(("authorCanPushToRepository", "viewerDidAuthor", "isMinimized"), False),
        "body": body,
        "url": f"http://{SERVER}/remarks/{login}",
        "state": state,
        "submittedAt": "2026-01-01T10:00:00Z",
        **fields,
    }


def thread(path, line, *comments, is_resolved=False):
    return {"path": path, "line": line, "isResolved": is_resolved, "comments": _paged(comments)}


class GitHub:
    """Use as a context manager. Inside it, gh is on the world's PATH and logged in."""

    def __init__(self, world):
        self._gh = shutil.which("gh", path=world.outside["PATH"])  # A world's PATH has none.
        assert self._gh, "these tests need gh; `make test` installs it"
        self._world, self._root = world, world.root / "github"
        self.repositories = {}  # by OWNER/NAME, and by the names that they had before
        self.prs = []
        self.issues = []  # of shop/app
        self.logs = {}  # by job
        self.requests = []  # (host, path, variables)
        self.is_down = False

    def __enter__(self):
        socket, config = self._root / "api", self._root / "config"
        config.mkdir(parents=True)
        (config / "config.yml").write_text(f'version: "1"\nhttp_unix_socket: {socket}\n')
        login = {"user": "me", "oauth_token": TOKEN, "users": {"me": {"oauth_token": TOKEN}}}
        self.hosts_file = config / "hosts.yml"
        self.hosts_file.write_text(json.dumps({SERVER: login}))  # JSON is YAML too.
        settings = {
            "GH_CONFIG_DIR": config,
            "GH_HOST": SERVER,
            "GH_NO_UPDATE_NOTIFIER": 1,
            "GH_NO_EXTENSION_UPDATE_NOTIFIER": 1,
            "GH_TELEMETRY": 0,
            "DO_NOT_TRACK": 1,
        }
        variables = (f"{name}={value}" for name, value in settings.items())
        command = shlex.join(["env", *variables, self._gh])
        for name, script in {"gh": f'#!/bin/sh\nexec {command} "$@"\n', "ssh": _SSH}.items():
            (self._world.bin / name).write_text(script)
            (self._world.bin / name).chmod(0o755)
        self._server = socketserver.ThreadingUnixStreamServer(str(socket), partial(_Api, self))
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def create(self, name=APP, parent=None):
        """Make a repository, empty or as a fork, and return its URL."""
        source = ["clone", "-q", "--bare", self.path(parent)] if parent else ["init", "--bare"]
        subprocess.run(["git", *source, self.path(name)], check=True, capture_output=True)
        self.repositories[name] = {
            **_names(name),
            "id": name,
            "isArchived": False,
            "viewerPermission": "WRITE",
            "parent": self.repositories.get(parent),
            "defaultBranchRef": {"name": "main"},
            "ref": partial(self._ref, name),
            "pullRequest": partial(self._pull_request, name),
            "pullRequests": partial(self._pull_requests, name),
            "issue": self._issue,
            "issues": self._issues,
        }
        return url_of(name)

    def rename(self, old, new):
        """The old name goes on working."""
        self.repositories[new] = self.repositories[old]
        self.repositories[new].update(_names(new))

    def clone(self, site, *options, fork=False, files=None):
        """Put shop/app on GitHub, and return the user's clone. A colleague's is ~/theirs.

        With `fork`, origin is me/app and upstream is shop/app.
        """
        theirs, ours = site.repo("theirs", files=files), f"{site.home}/app"
        site.sh(f"git remote add origin {self.create()}; git push -qu origin main", theirs)
        origin = self.create(FORK, parent=APP) if fork else url_of(APP)
        site.git(site.home, "clone", "-q", *options, origin, ours)
        if fork:
            site.git(ours, "remote", "add", "-f", "upstream", url_of(APP))
        return ours

    def path(self, name=APP):
        return self._root / f"{name}.git"

    def branches(self, name=APP):
        """The tip of each."""
        command = ["git", "-C", self.path(name), "for-each-ref", "refs/heads"]
        lines = subprocess.check_output(command, text=True).splitlines()
        return {line.split("\trefs/heads/")[1]: line.split()[0] for line in lines}

    def open(self, branch, commit=None, base=APP, head=None, **fields):
        """Add a pull request, and return it for the test to change.

        Without `commit`, it follows the branch.
        """
        number = len(self.prs) + 1
        pr = {
            "id": str(number),
            "number": number,
            "url": f"http://{SERVER}/{base}/pull/{number}",
            "base": base,
            "head": head or base,
            "baseRefName": "main",
            "headRefName": branch,
            "title": branch,
            "author": {"__typename": "User", "login": (head or base).partition("/")[0]},
            "state": "OPEN",
            "isDraft": False,
            "commit": commit,
            **{key: [] for key in ("checks", "comments", "reviews", "reviewThreads")},
            **fields,
        }
        self.prs.append(pr)
        return pr

    def report(self, title, body="", login="passer-by", association="NONE", labels=()):
        """Add an issue to shop/app, and return it for the test to change."""
        number = 101 + len(self.issues)
        issue = remark(login, body, "OPEN", association, number=number, title=title)
        issue["url"] = f"http://{SERVER}/{APP}/issues/{number}"
        issue["labels"] = _paged([{"name": name} for name in labels])
        self.issues.append(issue)
        return issue

    def close(self, pr, state="CLOSED"):
        pr.update(state=state, closedAt=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))

    def answer(self, query, variables):
        resolvers = {
            "viewer": {"login": "me"},
            "repository": self._repository,
            "createPullRequest": self._create_pull_request,
            "closePullRequest": self._close_pull_request,
        }
        return graphql_sync(_schema(), query, resolvers, variable_values=variables).formatted

    def _repository(self, _, owner, name):
        if found := self.repositories.get(f"{owner}/{name}".lower()):
            return found
        raise GraphQLError(f"Could not resolve to a Repository with the name '{owner}/{name}'.")

    def _ref(self, repository, _, qualifiedName):
        name = qualifiedName.removeprefix("refs/heads/")
        tip = self.branches(repository).get(name)
        return tip and {"name": name, "target": {"oid": tip}}

    def _pull_request(self, repository, _, number):
        for pr in self.prs:
            if (pr["base"], pr["number"]) == (repository, number):
                return self._node(pr)
        raise GraphQLError(f"Could not resolve to a PullRequest with the number of {number}.")

    def _issue(self, _, number):
        for issue in self.issues:
            if issue["number"] == number:
                return issue
        raise GraphQLError(f"Could not resolve to an Issue with the number of {number}.")

    def _issues(self, info, states, orderBy, **page):
        return _paged([each for each in self.issues[::-1] if each["state"] in states])(info, **page)

    def _pull_requests(self, repository, info, headRefName=None, states=None, orderBy=None, **page):
        found = [
            self._node(pr)
            for pr in (reversed(self.prs) if orderBy else self.prs)
            if pr["base"] == repository
            and headRefName in (None, pr["headRefName"])
            and pr["state"] in (states or [pr["state"]])
        ]
        return _paged(found)(info, **page)

    def _create_pull_request(self, _, input):
        base = input["repositoryId"]
        owner, _, branch = input["headRefName"].rpartition(":")
        owned = (each for each in self.repositories.values() if each["owner"]["login"] == owner)
        head = next(owned, {}).get("id") if owner else base
        if not (head and branch in self.branches(head)):
            raise GraphQLError("Head sha can't be blank, Head ref must be a branch")
        if input["baseRefName"] not in self.branches(base):
            raise GraphQLError("Base sha can't be blank, Base ref must be a branch")
        words = {key: input.get(key) for key in ("title", "body", "baseRefName")}
        return {"pullRequest": self._node(self.open(branch, None, base, head, **words))}

    def _close_pull_request(self, _, input):
        self.close(pr := self.prs[int(input["pullRequestId"]) - 1])
        return {"pullRequest": self._node(pr)}

    def _node(self, pr):
        head = self.repositories.get(pr["head"])  # None for a fork that was deleted
        if not pr["commit"]:
            pr["headRefOid"] = self.branches(pr["head"]).get(pr["headRefName"]) or pr["headRefOid"]
        rollup = {"contexts": _paged(pr["checks"])} if pr["checks"] else None
        opinions = {
            review["author"]["login"]: review
            for review in pr["reviews"]
            if review["state"] in ("APPROVED", "CHANGES_REQUESTED")
        }
        return {
            **pr,
            "headRefOid": pr["commit"] or pr["headRefOid"],
            "isCrossRepository": pr["head"] != pr["base"],
            "headRepository": head,
            "headRepositoryOwner": head and head["owner"],
            "commits": {"nodes": [{"commit": {"statusCheckRollup": rollup}}]},
            "latestOpinionatedReviews": _paged(list(opinions.values())),
            **{key: _paged(pr[key]) for key in ("comments", "reviews", "reviewThreads")},
        }


class _Api(BaseHTTPRequestHandler):
    def __init__(self, github, *connection):
        self._github = github
        super().__init__(*connection)

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self._admit(asked.get("variables")):
            self._send(200, json.dumps(self._github.answer(asked["query"], asked.get("variables"))))

    def do_GET(self):
        if not self._admit():
            return
        found = re.fullmatch(r"(/signed)?/repos/[^/]+/[^/]+/actions/jobs/(\d+)/logs", self.path)
        if not (found and int(found[2]) in self._github.logs):
            self._send(404, '{"message": "Not Found"}')
        elif found[1]:
            self._send(200, self._github.logs[int(found[2])], "text/plain")
        else:
            self._send(302, "", Location=f"/signed{self.path}")

    def log_message(self, *_):
        pass

    def _admit(self, variables=None):
        self._github.requests.append((self.headers["Host"], self.path, variables))
        if self._github.is_down:
            self._send(502, '{"message": "Bad Gateway"}')
        elif self.headers["Authorization"] != f"token {TOKEN}":
            self._send(401, '{"message": "Bad credentials"}')
        else:
            return True
        return False

    def _send(self, status, text, kind="application/json", **headers):
        self.send_response(status)
        body = text.encode()
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@cache
def _schema():
    return build_schema(Path(__file__).with_name("github.graphql").read_text())


def _names(name_with_owner):
    owner, name = name_with_owner.split("/")
    return {"name": name, "nameWithOwner": name_with_owner, "owner": {"login": owner}}


def _paged(nodes):
    def page(_, first, after="0"):
        if first > 100:
            raise GraphQLError("Requesting more than 100 records exceeds the limit")
        end = int(after) + first
        info = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
        return {"nodes": nodes[int(after) : end], "pageInfo": info}

    return page
