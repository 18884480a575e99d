"""A project with a vault, the program in this process, and services on loopback that answer as their documents say."""

import base64
import json
import re
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import git, write

from memskill import Vault
from memskill.adapters import clients
from memskill.brief import situation
from memskill.cli import app

TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "JIRA_EMAIL", "JIRA_API_TOKEN")


@pytest.fixture(autouse=True)
def _alone(home, monkeypatch):
    for name in (*TOKENS, "LINEAR_API_KEY", "GH_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    write(home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
    # So that a busy machine fails no test but those of the deadline.
    monkeypatch.setattr(situation, "HOOK_SECONDS", 30)


class Program:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *words, status=0):
        self._capsys.readouterr()
        assert app.run(list(map(str, words))) == status, self._capsys.readouterr()
        return "".join(self._capsys.readouterr())

    def json(self, *words):
        return json.loads(self("--json", *words).partition("\n")[0])

    def sections(self):
        return self.json("brief")["sections"]

    def hook(self, name="SessionStart", client="claude", session="s1", **payload):
        payload |= {"session_id": session, "cwd": "."}
        return Vault.hook(time.monotonic() + 60).respond(clients.read_event(clients.CLIENTS[client], name, payload))

    def start(self, session="s1"):
        """What the user is shown."""
        return self.hook(session=session).get("systemMessage", "")

    def commit(self, message, by="Test", folder=".", files=None):
        for path, text in (files or {}).items():
            write(f"{folder}/{path}", text)
            git(folder, "add", path)
        git(folder, "commit", "-q", "--allow-empty", "-m", message, f"--author={by} <{by.lower()}@example.com>")
        return git(folder, "rev-parse", "HEAD").strip()


@pytest.fixture
def cli(capsys):
    return Program(capsys)


@pytest.fixture
def own(repo, cli):
    """A private vault for the repository."""
    cli("init", "--private", "--no-model", "--client", "none")
    return Vault.open()


def stamp(days_ago=0.0):
    return (datetime.now(UTC) - timedelta(days=days_ago)).strftime("%Y-%m-%dT%H:%M:%SZ")


class Service:
    """Set `forced` to a status, headers and body to have every request answered so."""

    token, page, stamp = "t0ken-for-tests", 2, staticmethod(stamp)

    def __init__(self):
        self.requests, self.forced, self.gate = [], None, None
        service = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
                service.requests.append((self.path, body))
                if service.gate:
                    service.gate()
                status, headers, answer = service.forced or service.answer(self.path, self.headers, body)
                data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(data)}).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = respond  # noqa: N815

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def paged(self, nodes, after):
        end = int(after or 0) + self.page
        return {
            "nodes": nodes[end - self.page : end],
            "pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)},
        }


class GitHub(Service):
    def __init__(self):
        super().__init__()
        self.mine, self.asked, self.assigned, self.others, self.deployments, self.commits = [], [], [], [], [], []
        self.named, self.forbidden, self.merged = {}, (), []

    def pull(self, number, title, by="me", checks=(), reviews=(), unresolved=0, decision=None):
        state = "FAILURE" if any("FAILURE" in each.values() for each in checks) else "SUCCESS"
        rollup = {"state": state, "contexts": {"nodes": list(checks)}} if checks else None
        return {
            "number": number,
            "title": title,
            "author": {"login": by},
            "isDraft": False,
            "mergeable": "UNKNOWN",
            "reviewDecision": decision,
            "latestReviews": {"nodes": [{"state": state, "author": who and {"login": who}} for who, state in reviews]},
            "reviewThreads": {"nodes": [{"isResolved": True}, *[{"isResolved": False}] * unresolved]},
            "commits": {"nodes": [{"commit": {"statusCheckRollup": rollup}}]},
        }

    def search(self, text, after=None):
        lists = {"author:@me": self.mine, "review-requested:@me": self.asked, "assignee:@me": self.assigned}
        return self.paged(next(nodes for word, nodes in lists.items() if word in text.split()), after)

    def answer(self, path, headers, body):
        if path != "/api/graphql" or not headers["User-Agent"]:
            return 404, {}, {"message": "Not Found"}
        if headers["Authorization"] != f"Bearer {self.token}":
            return 401, {}, {"message": "Bad credentials"}
        given, errors = body["variables"], []
        if ("fragment found" in body["query"]) != ("...found" in body["query"]):
            return 200, {}, {"errors": [{"message": "Fragment found was defined, but not used"}]}
        if "states: MERGED" in body["query"]:
            return 200, {}, {"data": {"repository": {"pullRequests": self.paged(self.merged, given.get("after"))}}}
        if "search" in given:
            return 200, {}, {"data": {"page": self.search(given["search"], given["after"])}}
        data = {name: self.search(given[name]) for name in ("mine", "asked", "assigned")}
        data |= {
            "viewer": {"login": "me"},
            "open": {"pullRequests": {"nodes": [*self.mine, *self.asked, *self.others]}},
        }
        data["deployed"] = {"deployments": {"nodes": self.deployments}}
        data["trunk"] = {"defaultBranchRef": {"target": {"history": {"nodes": self.commits}}}}
        for alias, field in re.findall(r"(s\d+): (\w+)", body["query"]):
            found = self.named.get(given[alias])
            data.setdefault("named", {})[alias] = {"nodes": found or []} if field == "pullRequests" else found
            if data["named"][alias] is None:
                errors.append({"type": "NOT_FOUND", "path": ["named", alias], "message": "Could not resolve"})
        for name in self.forbidden:
            data[name] = None
            errors.append({"type": "FORBIDDEN", "path": [name], "message": "Resource not accessible by this token"})
        return 200, {"x-ratelimit-remaining": 4999}, {"data": data} | ({"errors": errors} if errors else {})


class Jira(Service):
    def __init__(self):
        super().__init__()
        self.issues = []

    def add(self, key, title, comments=(), done=False):
        def comment(who, words, days):
            content = [{"type": "mention", "attrs": {"text": "@Test"}}, {"type": "text", "text": f" {words}"}]
            body = {"type": "doc", "version": 1, "content": [{"type": "paragraph", "content": content}]}
            return {"author": {"accountId": who, "displayName": who}, "body": body, "created": self.time(days)}

        status = {
            "name": "Done" if done else "In Progress",
            "statusCategory": {"key": "done" if done else "indeterminate"},
        }
        fields = {"summary": title, "status": status, "updated": self.time(0), "statuscategorychangedate": self.time(0)}
        self.issues.append({"key": key, "fields": fields, "all": [comment(*each) for each in comments]})

    def time(self, days):
        return stamp(days).replace("Z", ".000+0000")

    def shown(self, issue, names):
        fields = issue["fields"] | {"comment": {"comments": issue["all"][:2], "total": len(issue["all"])}}
        return {"key": issue["key"], "fields": {name: fields[name] for name in names}}

    def answer(self, path, headers, body):
        login = base64.b64encode(f"test@example.com:{self.token}".encode()).decode()
        is_known, path = headers["Authorization"] == f"Basic {login}", path.removeprefix("/rest/api/3")
        if path == "/myself":
            return (200, {}, {"accountId": "me"}) if is_known else (401, {}, b"Client must be authenticated")
        if path == "/search/jql":
            found = [each for each in self.issues if is_known and each["fields"]["status"]["name"] != "Done"]
            page = self.paged([self.shown(each, body["fields"]) for each in found], body.get("nextPageToken"))
            more = {"nextPageToken": page["pageInfo"]["endCursor"]} if page["pageInfo"]["hasNextPage"] else {}
            return 200, {}, {"issues": page["nodes"], "isLast": not more} | more
        if path == "/issue/bulkfetch":
            found = [self.shown(each, body["fields"]) for each in self.issues if each["key"] in body["issueIdsOrKeys"]]
            return 200, {}, {"issues": found, "issueErrors": []}
        if key := re.fullmatch(r"/issue/(.+)/comment\?orderBy=-created&maxResults=20", path):
            return 200, {}, {"comments": next(each["all"] for each in self.issues if each["key"] == key[1])[::-1]}
        return 410, {}, {"errorMessages": ["The requested API has been removed."]}


class Linear(Service):
    def __init__(self):
        super().__init__()
        self.issues = []

    def add(self, key, title, comments=(), done=False):
        nodes = [
            {"body": words, "createdAt": stamp(days), "user": who and {"displayName": who, "isMe": who == "me"}}
            for who, words, days in comments
        ]
        state = {"name": "Done" if done else "In Progress", "type": "completed" if done else "started"}
        times = {"completedAt": stamp() if done else None, "canceledAt": None}
        self.issues.append({"identifier": key, "title": title, "state": state, "comments": {"nodes": nodes}} | times)

    def answer(self, path, headers, body):
        if headers["Authorization"] != self.token:
            return (
                400,
                {},
                {"errors": [{"message": "Authentication required", "extensions": {"code": "AUTHENTICATION_ERROR"}}]},
            )
        wanted = body["variables"]["filter"]
        if "or" in wanted:
            keys = [f"{each['and'][0]['team']['key']['eq']}-{each['and'][1]['number']['eq']}" for each in wanted["or"]]
            return (
                200,
                {},
                {"data": {"issues": {"nodes": [each for each in self.issues if each["identifier"] in keys]}}},
            )
        found = [each for each in self.issues if each["state"]["type"] not in wanted["state"]["type"]["nin"]]
        return 200, {}, {"data": {"viewer": {"assignedIssues": self.paged(found, body["variables"]["after"])}}}


def _served(kind, setting, variables):
    @pytest.fixture(name=kind.__name__.lower())
    def served(own, repo, cli, monkeypatch):
        service = kind()
        if kind is GitHub:
            git(repo, "remote", "add", "origin", "git@127.0.0.1:acme/app.git")
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        Vault.open(repo).setup.configure(setting, service.url)
        yield service
        service.close()

    return served


github = _served(GitHub, "brief.github", {"GH_ENTERPRISE_TOKEN": Service.token})
jira = _served(Jira, "brief.jira", {"JIRA_EMAIL": "test@example.com", "JIRA_API_TOKEN": Service.token})
linear = _served(Linear, "brief.linear", {"LINEAR_API_KEY": Service.token})
