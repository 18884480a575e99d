"""Purging an entry from every vault in reach that has or had it, and saying what is beyond reach."""

from __future__ import annotations

from contextlib import suppress

from memskill.errors import NotFoundError, ReadOnlyError
from memskill.results import Notice, Saved
from memskill.sharing import remote
from memskill.sharing.autosync import remote_of
from memskill.storage import repository
from memskill.storage.places import Place
from memskill.write import purge as purging
from memskill.write import wipe
from memskill.write.access import Access
from memskill.write.traces import Traces


def subject(access: Access, entry_id: str) -> str:
    """What to call the entry when asking."""
    try:
        shelf, entry = access.library(turns=True).locate(entry_id)
    except NotFoundError:
        return entry_id
    if shelf.place.kind == "mount":
        raise ReadOnlyError(f"{shelf.place.root} is read-only here. Edit its files directly.")
    return f'"{entry.title}" ({entry.id})'


def purge(access: Access, entry_id: str) -> list[Saved]:
    """Each worktree has its own files and history, and an entry that was moved is in the history of two vaults."""
    subject(access, entry_id)
    with suppress(NotFoundError):
        # One that git took away gets a place in the private vault.
        if access.library().locate(entry_id)[0].place.kind == "unmerged":
            access.writer_of(entry_id)
    done, found = [], list[Traces]()

    def purge_from(place: Place) -> None:
        with suppress(NotFoundError):
            saved, traces, left = purging.purge(access.writer(place), entry_id)
            done.append(saved._replace(warnings=(*saved.warnings, *_beyond(access, place, left))))
            found.append(traces)

    for place in (*access.places(), *wipe.worktrees(access.place)):
        if not place.is_read_only:
            purge_from(place)
    # An id that is derived from a title can name another entry in another vault, so the words must match too.
    texts = {entry.text for traces in found for entry in traces.versions}
    for history in wipe.every_history() if found else ():
        if history.changes(having={"entries": entry_id}) and texts & purging.texts_in(history, [entry_id]):
            if owner := wipe.owner_of(history):
                purge_from(owner)
            else:
                history.rewrite(found[0].file, found[0].change)
    if not done:
        raise NotFoundError(
            f"There is no entry {entry_id!r}, here or in history. Find its id with `memskill search`, "
            "or that of a forgotten entry with `memskill log --json`."
        )
    return done


def _beyond(access: Access, place: Place, left: list[str]) -> list[Notice]:
    found = []
    if left:
        message = f"Some of its words are also in {', '.join(left)}, outside the entry. Edit, move or purge those too."
        found.append(Notice(code="still-mentioned", message=message))
    places = ["other clones and copies of the vault", "backups", "your agents' own transcripts"]
    if (engine := access.settings.get("engine")) != "default":
        places.insert(0, f"what the {engine} engine has stored")
    if repo := repository.around(place.root):
        places.insert(0, f"the git history of {repo.root} and its remotes, if the entry was ever committed there")
    elif url := remote_of(place):
        places.insert(
            0, f"{remote.shown(url)}, until `memskill sync --rewrite{' --global' * (place.kind == 'personal')}`"
        )
        places[1:2] = ["other clones, until they sync", "copies of the vault"]
    else:
        places.insert(0, "any remotes that it was pushed to")
    message = f"A purge cannot reach: {'; '.join(places)}. If it was a secret, replace the secret."
    return [*found, Notice(code="beyond-reach", message=message)]
