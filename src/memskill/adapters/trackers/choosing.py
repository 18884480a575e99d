"""The sources that the user's settings call for. Nothing that a vault holds names a host."""

from __future__ import annotations

import os
from collections.abc import Iterator
from urllib.parse import urlsplit

from memskill.adapters.trackers.git import Checkout
from memskill.adapters.trackers.source import News, Source, SourceError
from memskill.storage import repository
from memskill.storage.repository import Repository
from memskill.storage.settings import OFF, Settings

GITHUB = "https://github.com"


def _listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def repositories(project: str, settings: Settings) -> tuple[list[Repository], list[str]]:
    """The project's own and the configured ones; and the configured folders that are none."""
    found, missing = [repository.around(project)], []
    for name in _listed(settings.get("brief.repos")):
        folder = os.path.realpath(os.path.join(project, os.path.expanduser(name)))
        repo = repository.around(folder)
        found.append(repo if repo and repo.root == folder else None)
        missing += [] if found[-1] else [name]
    return list(dict.fromkeys(filter(None, found))), missing


def label(repo: Repository, project: str) -> str:
    """Empty for the project's own repository."""
    return "" if repo.root in repository.upward(project) else os.path.basename(repo.root)


class _NoRemote:
    """GitHub for a repository whose remote is not there."""

    name, key = "GitHub", ""

    def __init__(self, host: str) -> None:
        self._host = host

    def fetch(self, subjects: tuple[str, ...], deadline: float) -> News:
        raise SourceError(f"no remote is on {self._host}; add one, or set brief.github to off")


def remote(project: str, repos: list[Repository], settings: Settings, deadline: float) -> Iterator[tuple[Source, bool]]:
    """Each source, and whether a bare `#12` or a branch's name is its to answer for."""
    projects = _listed(settings.get("brief.projects").upper())
    if (site := settings.get("brief.github")) != OFF:
        from memskill.adapters.trackers.github import GitHub

        site = GITHUB if site == "on" else site
        host = urlsplit(site).hostname or ""
        slugs = {slug: label(repo, project) for repo in repos[::-1] if (slug := Checkout(repo, deadline).slug(host))}
        yield from ((GitHub(site, slug, name), not name) for slug, name in reversed(slugs.items()))
        # Turned on for all vaults, it is no fault that some projects are elsewhere.
        if not slugs and settings.level("brief.github") == "vault":
            yield _NoRemote(host), False
    if (site := settings.get("brief.jira")) != OFF:
        from memskill.adapters.trackers.jira import Jira

        yield Jira(site, projects), False
    if (site := settings.get("brief.linear")) != OFF:
        from memskill.adapters.trackers import linear

        yield linear.Linear(linear.URL if site == "on" else site, projects), False
