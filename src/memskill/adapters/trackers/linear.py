"""Linear, through its GraphQL API."""

from __future__ import annotations

from collections.abc import Iterator

from memskill.adapters.trackers import web
from memskill.adapters.trackers.source import Ending, Item, News, TrackerError
from memskill.adapters.trackers.web import Node
from memskill.text.wording import seconds

URL = "https://api.linear.app/graphql"

_ENDED = ["completed", "canceled", "duplicate"]
_ASSIGNED = """
query Assigned($filter: IssueFilter, $after: String) {
  viewer {
    assignedIssues(first: 50, after: $after, filter: $filter, orderBy: updatedAt) {
      pageInfo { hasNextPage endCursor }
      nodes {
        identifier title state { name }
        comments(first: 10, filter: {createdAt: {gt: "-P3D"}}) { nodes { body createdAt user { displayName isMe } } }
      }
    }
  }
}"""
# A filter, since asking for one issue that does not exist fails the whole request.
_NAMED = """
query Named($filter: IssueFilter) {
  issues(first: 100, filter: $filter, includeArchived: true) {
    nodes { identifier completedAt canceledAt state { type } }
  }
}"""


class Linear:
    name = "Linear"

    def __init__(self, url: str, teams: list[str]) -> None:
        self._url = url
        self._filter = {"state": {"type": {"nin": _ENDED}}} | ({"team": {"key": {"in": teams}}} if teams else {})
        self.key = f"{url} {teams}"

    def fetch(self, subjects: tuple[str, ...], deadline: float) -> News:
        if not (token := web.token("LINEAR_API_KEY")):
            raise TrackerError("set LINEAR_API_KEY in the environment")
        keys = [subject.partition("-") for subject in subjects if web.TICKET_KEY.fullmatch(subject)]
        wanted = [{"and": [{"team": {"key": {"eq": team}}}, {"number": {"eq": int(n)}}]} for team, _, n in keys]
        # A personal key goes bare, with no `Bearer`.
        with web.TrackerConnection(self._url, token, deadline) as connection:
            items = tuple(map(_item, self._assigned(connection)))
            named = _ask(connection, _NAMED, {"filter": {"or": wanted}})["issues"]["nodes"] if keys else []
        endings = (
            Ending(subject=each["identifier"], how="closed", time=seconds(each["completedAt"] or each["canceledAt"]))
            for each in named
            if each["state"]["type"] in _ENDED
        )
        return News(items=items, endings=tuple(endings))

    def _assigned(self, connection: web.TrackerConnection) -> Iterator[Node]:
        after = None
        for _ in range(web.MOST_PAGES):
            page = _ask(connection, _ASSIGNED, {"filter": self._filter, "after": after})["viewer"]["assignedIssues"]
            yield from page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return
            after = page["pageInfo"]["endCursor"]


def _ask(connection: web.TrackerConnection, query: str, variables: Node) -> Node:
    response, body = connection.send(body={"query": query, "variables": variables})
    errors, headers = body.get("errors") or [], response.headers
    codes = {(each.get("extensions") or {}).get("code") for each in errors}
    if "RATELIMITED" in codes or response.status_code == 429:
        # Requests and complexity have a limit each, and their times are in milliseconds.
        spent = "complexity" if headers.get("x-ratelimit-complexity-remaining") == "0" else "requests"
        raise web.limited(headers, web.number(headers.get(f"x-ratelimit-{spent}-reset")) / 1000)
    if "AUTHENTICATION_ERROR" in codes or response.status_code == 401:
        raise TrackerError("LINEAR_API_KEY was refused; make a new key")
    if errors or not (response.is_success and body.get("data")):
        raise connection.refusal(response, " ".join(each.get("message", "") for each in errors))
    return dict(body["data"])


def _item(issue: Node) -> Item:
    comments = (
        web.Comment(
            author=(user := each["user"] or {}).get("displayName", "an integration"),
            text=each["body"],
            time=seconds(each["createdAt"]),
            is_mine=user.get("isMe", False),
        )
        for each in issue["comments"]["nodes"]
    )
    return web.ticket(issue["identifier"], issue["title"], issue["state"]["name"], comments)
