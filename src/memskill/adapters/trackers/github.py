"""GitHub and GitHub Enterprise, through the GraphQL API: one request for a repository, and more only to page."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

from memskill.adapters.trackers import web
from memskill.adapters.trackers.source import BRANCH, Ending, Item, News, TrackerError
from memskill.adapters.trackers.web import Node
from memskill.entry import Value
from memskill.messages import count
from memskill.text.wording import quoted, seconds, short

URL = "https://github.com"

_SEARCHES = {
    "mine": "is:pr is:open author:@me sort:updated-desc",
    "asked": "is:pr is:open review-requested:@me sort:updated-desc",
    "assigned": "is:issue is:open assignee:@me sort:updated-desc",
}
_FOUND = """
fragment found on SearchResultItemConnection {
  pageInfo { hasNextPage endCursor }
  nodes {
    ... on PullRequest {
      number title isDraft reviewDecision mergeable author { login }
      latestReviews(first: 10) { nodes { state author { login } } }
      reviewThreads(last: 50) { nodes { isResolved } }
      commits(last: 1) { nodes { commit { statusCheckRollup { state contexts(first: 100) { nodes {
        ... on CheckRun { name conclusion }
        ... on StatusContext { context state }
      } } } } } }
    }
    ... on Issue { number title comments(last: 10) { nodes { bodyText createdAt viewerDidAuthor author { login } } } }
  }
}"""
_PAGE = """
query Page($search: String!, $after: String) {
  page: search(type: ISSUE, query: $search, first: 25, after: $after) { ...found }
}"""
# Each part has its own `repository`: a part that the token may not read makes that whole field null.
_FIRST = """
query Brief($owner: String!, $name: String!, $mine: String!, $asked: String!, $assigned: String!%s) {
  viewer { login }
  mine: search(type: ISSUE, query: $mine, first: 25) { ...found }
  asked: search(type: ISSUE, query: $asked, first: 25) { ...found }
  assigned: search(type: ISSUE, query: $assigned, first: 25) { ...found }
  open: repository(owner: $owner, name: $name) {
    pullRequests(states: OPEN, first: 10, orderBy: {field: CREATED_AT, direction: DESC}) {
      nodes { number title author { login } }
    }
  }
  deployed: repository(owner: $owner, name: $name) {
    deployments(first: 30, orderBy: {field: CREATED_AT, direction: DESC}) {
      nodes { environment state createdAt commitOid creator { login } }
    }
  }
  trunk: repository(owner: $owner, name: $name) {
    defaultBranchRef { target { ... on Commit { history(first: 20) {
      nodes { oid messageHeadline committedDate parents { totalCount } author { name user { login } } }
    } } } }
  }
  %s
}"""
_REVIEWED = """
query Reviews($owner: String!, $name: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(states: MERGED, first: 25, after: $after, orderBy: {field: UPDATED_AT, direction: DESC}) {
      pageInfo { hasNextPage endCursor }
      nodes { reviews(first: 30) { nodes {
        url body createdAt author { __typename }
        comments(first: 50) { nodes { url body path createdAt isMinimized author { __typename } } }
      } } }
    }
  }
}"""
_NUMBERED = """issueOrPullRequest(number: $%s) {
  ... on PullRequest { merged closed closedAt }
  ... on Issue { closed closedAt }
}"""
_BRANCHED = """pullRequests(headRefName: $%s, first: 5, orderBy: {field: CREATED_AT, direction: DESC}) {
  nodes { state closedAt }
}"""
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE", "ACTION_REQUIRED")
_VERDICTS = {"CHANGES_REQUESTED": "changes requested", "APPROVED": "approved", "COMMENTED": "commented on"}


class ReviewComment(Value):
    url: str
    text: str
    path: str  # empty for what a review says of the whole pull request
    time: float


class NoRemote:
    """GitHub for a repository whose remote is not there."""

    name, key = "GitHub", ""

    def __init__(self, host: str) -> None:
        self._host = host

    def fetch(self, subjects: tuple[str, ...], deadline: float) -> News:
        raise TrackerError(f"no remote is on {self._host}; add one, or set brief.github to off")


class GitHub:
    name = "GitHub"

    def __init__(self, site: str, slug: str, label: str) -> None:
        """`slug` is `owner/name`. `label` goes before its news, where the brief covers several repositories."""
        self._site, self._slug, self._label = urlsplit(site), slug, label
        self._host = self._site.netloc.lower()
        self._is_cloud = self._host == "github.com" or self._host.endswith(".ghe.com")
        self.url = f"https://api.{self._host}/graphql" if self._is_cloud else f"{site.rstrip('/')}/api/graphql"
        self.key = f"{self.url} {slug} {label}"

    def _token(self, deadline: float) -> str:
        """In gh's own order, so that a token for one host never goes to another."""
        names = ("GH_TOKEN", "GITHUB_TOKEN") if self._is_cloud else ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
        found = web.token(*names)
        if not found and (program := shutil.which("gh")):
            command, limit = [program, "auth", "token", "--hostname", self._host], deadline - time.monotonic()
            try:
                done = subprocess.run(command, input=b"", capture_output=True, timeout=limit, check=False)
            except subprocess.TimeoutExpired:
                raise TrackerError("`gh auth token` did not answer in time") from None
            found = "" if done.returncode else os.fsdecode(done.stdout).strip()
        if not re.fullmatch(r"[!-~]+", found):
            raise TrackerError(f"not logged in to {self._host}; run `gh auth login`, or set {names[0]}")
        return found

    def fetch(self, subjects: tuple[str, ...], deadline: float) -> News:
        owner, _, name = self._slug.partition("/")
        searches = {alias: f"repo:{self._slug} {search}" for alias, search in _SEARCHES.items()}
        named = {f"s{n}": each for n, each in enumerate(subjects) if self._about(each)}
        values = {alias: self._about(subject) for alias, subject in named.items()}
        declared = "".join(f", ${a}: {'Int' if isinstance(v, int) else 'String'}!" for a, v in values.items())
        fields = " ".join(f"{a}: {(_NUMBERED if isinstance(v, int) else _BRANCHED) % a}" for a, v in values.items())
        asking = f"named: repository(owner: $owner, name: $name) {{ {fields} }}" if fields else ""
        query = _FIRST % (declared, asking)
        with web.TrackerConnection(self.url, f"Bearer {self._token(deadline)}", deadline) as connection:
            data, problem = _ask(connection, query, {"owner": owner, "name": name, **searches, **values})
            found = {alias: list(_paged(connection, data.get(alias), search)) for alias, search in searches.items()}
        me = data["viewer"]["login"]
        asked = [node["number"] for node in found["asked"]]
        others = (each for each in _nodes(data, "open", "pullRequests") if _login(each) != me)
        items = [
            *sorted(map(self._own, found["mine"]), key=lambda item: not item.step),
            *(self._theirs(node, "reviews") for node in found["asked"]),
            *(self._theirs(node, "pull_requests") for node in others if node["number"] not in asked),
            *map(self._ticket, found["assigned"]),
            *self._deployments(_nodes(data, "deployed", "deployments"), me),
            *self._commits(_nodes(data, "trunk", "defaultBranchRef", "target", "history"), me),
        ]
        endings = (_ending(subject, _at(data, "named", alias)) for alias, subject in named.items())
        return News(items=tuple(items), endings=tuple(filter(None, endings)), problem=problem)

    def review_comments(self, deadline: float) -> list[ReviewComment]:
        """What people wrote in the reviews of the latest merged pull requests."""
        owner, _, name = self._slug.partition("/")
        found: list[ReviewComment] = []
        variables = {"owner": owner, "name": name}
        with web.TrackerConnection(self.url, f"Bearer {self._token(deadline)}", deadline) as connection:
            for _page in range(web.MOST_PAGES):
                data, problem = _ask(connection, _REVIEWED, variables)
                pulls = _at(data, "repository", "pullRequests")
                if not pulls:
                    raise TrackerError(problem or "the repository was not found")
                try:
                    found += _review_comments(pulls)
                except (LookupError, TypeError, AttributeError, ValueError):
                    raise TrackerError("its answer is not in the documented form") from None
                if not _at(pulls, "pageInfo").get("hasNextPage"):
                    break
                variables["after"] = pulls["pageInfo"].get("endCursor")
        return found

    def _about(self, subject: str) -> int | str:
        """The number or branch that a subject has in this repository, if any."""
        if subject.startswith(BRANCH):
            return subject.removeprefix(BRANCH)
        slug, mark, number = subject.partition("#")
        return int(number) if mark and slug.lower() in ("", self._slug.lower()) else ""

    def _own(self, node: Node) -> Item:
        name = f"{self._label}#{node['number']}"
        commits = _nodes(node, "commits")
        rollup = _at(commits[0], "commit", "statusCheckRollup") if commits else {}
        failed = [each for each in _nodes(rollup, "contexts") if each.get("conclusion", each.get("state")) in _FAILED]
        reviews = _nodes(node, "latestReviews")
        by = {state: [_login(each) for each in reviews if each["state"] == state] for state in _VERDICTS}
        unresolved = sum(not each["isResolved"] for each in _nodes(node, "reviewThreads"))
        facts, steps = ["draft"] if node["isDraft"] else [], []
        if failed or rollup.get("state") in _FAILED:
            checks = ", ".join(short(each.get("name") or each["context"], 24) for each in failed[:3])
            facts.append(f"failing: {checks or 'checks'}")
            steps.append(f"Fix the failing checks of {name}")
        if rollup.get("state") == "PENDING":
            facts.append("checks running")
        facts += [f"{_VERDICTS[state]} by {', '.join(names)}" for state, names in by.items() if names]
        if not (reviews or node["isDraft"]):
            facts.append("awaiting review")
        if unresolved:
            facts.append(count(unresolved, "unresolved thread"))
        if unresolved or by["CHANGES_REQUESTED"]:
            steps.append(f"Answer the review of {name}")
        if node["mergeable"] == "CONFLICTING":
            facts.append("conflicts")
            steps.append(f"Resolve the conflicts of {name}")
        if node["reviewDecision"] == "APPROVED" and rollup.get("state") != "PENDING" and not node["isDraft"]:
            steps.append(f"Merge {name}")
        about = f" ({', '.join(facts)})" if facts else ""
        text = f"{name} {quoted(node['title'], 45)}{about}"
        return Item(section="pull_requests", text=text, step=steps[0] if steps else "")

    def _theirs(self, node: Node, section: str) -> Item:
        name = f"{self._label}#{node['number']}"
        text = f"{name} {quoted(node['title'], 45)} by {_login(node)}"
        return Item(section=section, text=text, step=f"Review {name}" if section == "reviews" else "")

    def _ticket(self, node: Node) -> Item:
        comments = (
            web.Comment(
                author=_login(c), text=c["bodyText"], time=seconds(c["createdAt"]), is_mine=c["viewerDidAuthor"]
            )
            for c in _nodes(node, "comments")
        )
        return web.ticket(f"{self._label}#{node['number']}", node["title"], "", comments)

    def _deployments(self, nodes: list[Node], me: str) -> Iterator[Item]:
        """The latest to each shared environment. A preview is one pull request's own."""
        latest = {node["environment"] or "": node for node in reversed(nodes)}
        for name, node in sorted(latest.items(), key=lambda pair: pair[1]["createdAt"], reverse=True):
            if (who := _login(node, "creator")) != me and not name.lower().startswith("preview"):
                state = short(node["state"] or "pending").lower().replace("_", " ")
                text = f"{self._label} {short(node['commitOid'][:7])} to {short(name, 30)} by {who} ({state})"
                yield Item(section="deployments", text=text.strip(), time=seconds(node["createdAt"]))

    def _commits(self, nodes: list[Node], me: str) -> Iterator[Item]:
        """Git knows only what was fetched."""
        for node in nodes:
            if _at(node, "author", "user").get("login") != me and node["parents"]["totalCount"] < 2:
                who = short(_at(node, "author").get("name"), 24)
                text = f"{self._label} {short(node['oid'][:7])} {quoted(node['messageHeadline'])} by {who}"
                yield Item(section="commits", text=text.strip(), time=seconds(node["committedDate"]), key=node["oid"])


def _ask(connection: web.TrackerConnection, query: str, variables: Node) -> tuple[Node, str]:
    """Return the data, and why a part of it is missing. A rate limit may come with status 200."""
    # A fragment that is not used is an error.
    fragments = _FOUND if "...found" in query else ""
    response, body = connection.send(body={"query": query + fragments, "variables": variables})
    errors = body.get("errors") or []
    message = " ".join([body.get("message") or "", *(each.get("message", "") for each in errors)]).strip()
    is_spent = response.headers.get("x-ratelimit-remaining") == "0"
    if response.status_code == 429 or "rate limit" in message.lower() or (is_spent and not body.get("data")):
        raise web.limited(response.headers, web.number(response.headers.get("x-ratelimit-reset")) if is_spent else 0)
    if response.status_code == 401:
        raise TrackerError("the token was refused; run `gh auth login`, or set a new one")
    if not (response.is_success and body.get("data")):
        raise connection.refusal(response, message)
    # An entry may name a number that this repository does not have.
    real = (each for each in errors if (each.get("path") or [""])[0] != "named" or each.get("type") != "NOT_FOUND")
    return body["data"], next((short(connection.without_token(each.get("message")), 160) for each in real), "")


def _review_comments(pulls: Node) -> Iterator[ReviewComment]:
    """Not a bot's, and none that a maintainer has hidden."""
    reviews = [review for pull in _nodes(pulls) for review in _nodes(pull, "reviews")]
    for node in (each for review in reviews for each in (review, *_nodes(review, "comments"))):
        if node["body"].strip() and _at(node, "author").get("__typename") != "Bot" and not node.get("isMinimized"):
            where = {"url": short(node["url"], 300), "path": short(node.get("path") or "", 200)}
            yield ReviewComment(text=node["body"], time=seconds(node["createdAt"]), **where)


def _paged(connection: web.TrackerConnection, page: Node | None, search: str) -> Iterator[Node]:
    for left in reversed(range(web.MOST_PAGES)):
        yield from _nodes(page)
        if not (page and left and page["pageInfo"]["hasNextPage"]):
            return
        page = _ask(connection, _PAGE, {"search": search, "after": page["pageInfo"]["endCursor"]})[0]["page"]


def _at(node: Node | None, *path: str) -> Node:
    """Nearly any field may be null."""
    for name in path:
        node = (node or {}).get(name)
    return node or {}


def _nodes(node: Node | None, *path: str) -> list[Node]:
    return [each for each in _at(node, *path).get("nodes") or [] if each]


def _login(node: Node, role: str = "author") -> str:
    return short(_at(node, role).get("login") or "ghost", 39)


def _ending(subject: str, node: Node) -> Ending | None:
    if subject.startswith(BRANCH):
        pulls = _nodes(node)
        is_merged = pulls and pulls[0]["state"] == "MERGED" and all(each["state"] != "OPEN" for each in pulls)
        return Ending(subject=subject, how="merged", time=seconds(pulls[0]["closedAt"])) if is_merged else None
    if not node.get("closed"):
        return None
    return Ending(subject=subject, how="merged" if node.get("merged") else "closed", time=seconds(node["closedAt"]))
