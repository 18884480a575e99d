"""What the remote sources share: a token, a connection, their failures, and an assigned ticket in words."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from memskill.adapters.trackers.source import RECENT_SECONDS, Item, TrackerError
from memskill.entry import Value
from memskill.messages import count
from memskill.text.wording import quoted, short
from memskill.version import VERSION

if TYPE_CHECKING:
    import httpx2

# A brief shows a handful of each thing, so no list is read further than this.
MOST_PAGES = 4
_LEAST_WAIT_SECONDS = 60
_MOST_WAIT_SECONDS = 3600
TICKET_KEY = re.compile(r"[A-Z][A-Z0-9_]{1,9}-[1-9]\d{0,6}")

Node = dict[str, Any]


def token(*names: str) -> str:
    """The first of these variables that is set."""
    for name in names:
        if value := os.environ.get(name, "").strip():
            if not (value.isascii() and value.isprintable()):
                raise TrackerError(f"{name} holds characters that no token has; set it again")
            return value
    return ""


def limited(headers: httpx2.Headers, reset: float = 0.0) -> TrackerError:
    """`Retry-After` comes first, then the service's own time of reset, and with neither a minute."""
    after = number(headers.get("retry-after"))
    wait = min(after or (reset - time.time() if reset > time.time() else _LEAST_WAIT_SECONDS), _MOST_WAIT_SECONDS)
    until = time.time() + wait
    return TrackerError(f"rate limited until {time.strftime('%H:%M', time.localtime(until + 59))}", until)


def number(text: str | None) -> float:
    return float(text) if text and text.isascii() and text.isdigit() else 0.0


class TrackerConnection:
    """Redirects are not followed, so a token goes to the configured host alone."""

    def __init__(self, url: str, authorization: str, deadline: float) -> None:
        import httpx2

        self._url, self._deadline = url, deadline
        self._secret = authorization.rpartition(" ")[2]
        self.host = urlsplit(url).hostname or url
        headers = {"Authorization": authorization, "Accept": "application/json", "User-Agent": f"memskill/{VERSION}"}
        # Plain HTTP is allowed only to this machine, which needs no proxy and no certificates.
        is_secure = url.startswith("https:")
        try:
            self._client = httpx2.Client(headers=headers, trust_env=is_secure, verify=is_secure)
        except (ImportError, ValueError) as error:
            raise TrackerError("the proxy that the environment names cannot be used") from error

    def __enter__(self) -> TrackerConnection:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def send(self, path: str = "", body: dict[str, Any] | None = None) -> tuple[httpx2.Response, dict[str, Any]]:
        """A POST if there is a body. Return the response, and its JSON object if it is one."""
        import httpx2

        seconds = max(self._deadline - time.monotonic(), 0.001)
        try:
            response = self._client.request("POST" if body else "GET", self._url + path, json=body, timeout=seconds)
        except httpx2.TimeoutException:
            raise TrackerError(f"{self.host} did not answer in time") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise TrackerError(f"cannot reach {self.host} ({self.without_token(error)})") from None
        try:
            data = response.json()
        except ValueError:
            data = None
        return response, data if isinstance(data, dict) else {}

    def without_token(self, message: object) -> str:
        """A server may repeat the token in its complaint."""
        return str(message).replace(self._secret, "…")

    def refusal(self, response: httpx2.Response, message: object) -> TrackerError:
        status = f"HTTP {response.status_code} from {self.host}"
        if message:
            return TrackerError(f"{status}: {self.without_token(message)}")
        return TrackerError(f"{status}, and no usable answer" if response.is_success else status)


class Comment(Value):
    author: str
    text: str
    time: float
    is_mine: bool


def ticket(key: str, title: str, state: str, comments: Iterable[Comment]) -> Item:
    ordered = sorted((each for each in comments if time.time() - each.time < RECENT_SECONDS), key=lambda c: c.time)
    theirs = [each for each in ordered if not each.is_mine]
    facts, step = [short(state, 20)] if state else [], ""
    if theirs:
        facts.append(f"{count(len(theirs), 'new comment')}, {short(theirs[-1].author, 24)}: {quoted(theirs[-1].text)}")
        step = "" if ordered[-1].is_mine else f"Answer the comment on {short(key)}"
    about = f" ({', '.join(facts)})" if facts else ""
    return Item(section="tickets", text=f"{short(key)} {quoted(title, 45)}{about}", step=step)
