"""Jira Cloud, through version 3 of its REST API."""

from __future__ import annotations

import base64
import json
import time
from collections.abc import Iterator
from urllib.parse import quote

from memskill.adapters.trackers import web
from memskill.adapters.trackers.source import RECENT_SECONDS, Ending, Item, News, TrackerError
from memskill.adapters.trackers.web import Node
from memskill.text.wording import seconds

_MOST_COMMENT_REQUESTS = 5
# A site refuses a scoped token just as it does an expired one.
_AT_SITE = "a scoped token needs brief.jira https://api.atlassian.com/ex/jira/CLOUDID, and another may have expired"
_AT_GATEWAY = "the token lacks the scope read:jira-work or read:jira-user, or has expired"


class Jira:
    name = "Jira"

    def __init__(self, site: str, projects: list[str]) -> None:
        self._url = f"{site.rstrip('/')}/rest/api/3"
        within = f" AND project in ({', '.join(map(json.dumps, projects))})" if projects else ""
        self._jql = f"assignee = currentUser() AND statusCategory != Done{within} ORDER BY updated DESC"
        self.key = f"{self._url} {self._jql}"

    def fetch(self, subjects: tuple[str, ...], deadline: float) -> News:
        email, token = web.token("JIRA_EMAIL"), web.token("JIRA_API_TOKEN")
        if not (email and token):
            raise TrackerError("set JIRA_EMAIL and JIRA_API_TOKEN in the environment")
        login = base64.b64encode(f"{email}:{token}".encode()).decode()
        with web.TrackerConnection(self._url, f"Basic {login}", deadline) as connection:
            # A search takes a bad token for an anonymous visitor, and finds nothing. This call refuses it.
            me = _ask(connection, "/myself")["accountId"]
            issues = list(self._assigned(connection))
            cut = [issue for issue in issues if _lacks_comments(issue["fields"])]
            for issue in cut[:_MOST_COMMENT_REQUESTS]:
                path = f"/issue/{quote(issue['key'], safe='')}/comment?orderBy=-created&maxResults=20"
                issue["fields"]["comment"] = _ask(connection, path)
            keys = [subject for subject in subjects if web.TICKET_KEY.fullmatch(subject)]
            asked = {"issueIdsOrKeys": keys, "fields": ["status", "statuscategorychangedate"]}
            named = _ask(connection, "/issue/bulkfetch", asked).get("issues", []) if keys else []
        endings = (
            Ending(subject=each["key"], how="closed", time=seconds(each["fields"].get("statuscategorychangedate")))
            for each in named
            if each["fields"]["status"]["statusCategory"]["key"] == "done"
        )
        return News(items=tuple(_item(issue, me) for issue in issues), endings=tuple(endings))

    def _assigned(self, connection: web.TrackerConnection) -> Iterator[Node]:
        asked = {"jql": self._jql, "maxResults": 50, "fields": ["summary", "status", "updated", "comment"]}
        for _ in range(web.MOST_PAGES):
            page = _ask(connection, "/search/jql", asked)
            yield from page["issues"]
            if page.get("isLast") or not page.get("nextPageToken"):
                return
            asked["nextPageToken"] = page["nextPageToken"]


def _ask(connection: web.TrackerConnection, path: str, body: Node | None = None) -> Node:
    response, data = connection.send(path, body)
    if response.status_code == 429 or (response.status_code == 503 and "retry-after" in response.headers):
        raise web.limited(response.headers, seconds(response.headers.get("x-ratelimit-reset")))
    if response.status_code == 401:
        why = _AT_GATEWAY if "/ex/jira/" in response.url.path else _AT_SITE
        raise TrackerError(f"JIRA_EMAIL and JIRA_API_TOKEN were refused; {why}")
    if not (response.is_success and data):
        raise connection.refusal(response, " ".join(data.get("errorMessages") or []))
    return data


def _lacks_comments(fields: Node) -> bool:
    """A search gives only some of a long discussion."""
    page = fields.get("comment") or {}
    is_recent = time.time() - seconds(fields.get("updated")) < RECENT_SECONDS
    return is_recent and bool(page.get("total", 0) > len(page.get("comments", [])))


def _plain(node: Node) -> str:
    """The words of a text in Atlassian's document format."""
    own = node.get("text") or (node.get("attrs") or {}).get("text") or ""
    end = " " if node.get("type") in ("paragraph", "hardBreak") else ""
    return own + "".join(map(_plain, node.get("content") or [])) + end


def _item(issue: Node, me: str) -> Item:
    fields = issue["fields"]
    comments = (
        web.Comment(
            author=(author := each.get("author") or {}).get("displayName", "someone"),
            text=_plain(each["body"]),
            time=seconds(each["created"]),
            is_mine=author.get("accountId") == me,
        )
        for each in (fields.get("comment") or {}).get("comments", [])
    )
    return web.ticket(issue["key"], fields["summary"], fields["status"]["name"], comments)
