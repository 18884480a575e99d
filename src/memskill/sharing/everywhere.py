"""One search over all of the user's projects."""

from __future__ import annotations

from contextlib import closing

from memskill.errors import MemskillError
from memskill.results import Found, Hit, Notice, tilde
from memskill.search.filters import Filter
from memskill.search.library import Library
from memskill.storage import places
from memskill.storage.places import Place
from memskill.storage.settings import Settings
from memskill.write import permissions, policy
from memskill.write.access import Access


def search(here: Access, text: str, wanted: Filter, limit: int, *, deep: bool) -> tuple[Found, dict[str, str]]:
    """The best hits, and for each vault that is not read here anyway, the folder in which it is.

    Each project is searched with its own settings, and its entries are checked against its own files.
    """
    if here.by != policy.USER:
        raise permissions.refusal(permissions.EVERYWHERE.what)
    turns = not wanted.pools or wanted.names_turns
    seen: set[str] = set()
    folders: dict[str, str] = {}
    found = []
    for place in (here.place, *_others(here.place)):
        access = here if place == here.place else Access.around(place, by=here.by, folder=place.project)
        access.progress = here.progress
        with closing(access):
            try:
                shelves = access.library(turns=turns).shelves if access.places() else []
                new = {shelf.place.root: shelf for shelf in shelves if shelf.place.root not in seen}
                found.append(Library(list(new.values())).search(text, wanted, limit, deep=deep))
            except (MemskillError, OSError) as error:
                if access is here:
                    raise
                message = f"{tilde(place.project)} was not searched. {error}"
                found.append(Found(hits=(), warnings=(Notice(code="not-searched", message=message),)))
                continue
        seen.update(new)
        if access is not here:
            folders |= dict.fromkeys(new, _opened_by(place))
    return _merged(found, limit), folders


def _others(own: Place) -> list[Place]:
    """Not this project's other checkouts, nor a clone that the user has not set up."""
    return [each for each in places.every_project() if each.state() != own.state() and Settings(each).trusted]


def _opened_by(place: Place) -> str:
    """What to give `--vault`: the project's folder where that leads to this vault, since a person knows it."""
    return place.project if places.of_project(place.project) == place else place.root


def _merged(found: list[Found], limit: int) -> Found:
    hits: dict[tuple[str, str], Hit] = {}
    for hit in sorted((hit for each in found for hit in each.hits), key=lambda hit: -hit.score):
        # Two projects may mount, or have copied, the same entry.
        hits.setdefault((hit.entry.id, hit.entry.text), hit)
    warnings = dict.fromkeys(notice for each in found for notice in each.warnings)
    return Found(
        hits=tuple(hits.values())[:limit], warnings=tuple(warnings), entries=sum(each.entries for each in found)
    )
