"""Making a folder a vault. It only adds, so it is safe to repeat and safe on a vault that another tool made."""

from __future__ import annotations

import getpass
import json
import os
from typing import TYPE_CHECKING

from memskill import ids
from memskill.errors import FormatError, ReadOnlyError
from memskill.formats import contract, jsontext
from memskill.formats.document import Document
from memskill.formats.listings import EXPERIENCE_INDEX, KNOWLEDGE_INDEX, STARTERS, Catalog
from memskill.search.shelf import Shelf
from memskill.storage import files, git, places, settings
from memskill.storage.places import Place
from memskill.write import policy
from memskill.write.change import Writer
from memskill.write.draft import Draft

if TYPE_CHECKING:
    from memskill.search.indexer import Progress

_NEW_CONFIG = b'{\n  "engine": "default",\n  "version": "1.2.0"\n}\n'


def author(place: Place) -> str:
    try:
        return git.user_name(place.project) or getpass.getuser()
    except (KeyError, OSError):
        return ""


def init(shelf: Shelf, by: str, *, chosen: str | None, adopt: bool, progress: Progress | None = None) -> list[str]:
    """Return the files that were made or changed. `chosen` is the policy, if one was asked for."""
    place = shelf.place
    if chosen:
        settings.parse("policy", chosen)
    places.set_aside(place)
    places.claim(place)
    former = places.reclaim(place)
    own = settings.Settings(place)
    if former and not own.initialised:
        own.put("vault", files.read_state(former.settings_file))
    _make_folder(place)
    name = own.get("author") or author(place)
    writer = Writer(shelf, policy.Actor(by=by, author=name, policy="ask", heard_at=place))
    if chosen == "auto":
        writer.require_history("the auto policy")
    shelf.adopting = adopt
    shelf.refresh(progress=progress)
    with writer.changing() as draft:
        _configure(draft, adopt)
        for path in (KNOWLEDGE_INDEX, EXPERIENCE_INDEX):
            if draft.original(path) is None:
                draft.put(path, _starting(path))
        made = list(draft.versions())
        if made:
            again = "re-" if draft.original(shelf.layout.log) else ""
            writer.commit(
                draft, "init", f"mem-skill {again}initialized (engine: {own.get('engine')})", outcome="created"
            )
        places.mark_owner(place, shelf.layout.id)
        made += _state_contract(shelf) if files.CONFIG in made else []
    own.trust(shelf.layout.id)
    own.put("vault", ({"policy": chosen} if chosen else {}) | ({} if own.get("author") else {"author": name}))
    if private := places.beside(place):
        _join(place, private)
    return made


def _make_folder(place: Place) -> None:
    try:
        if place.kind == "project":
            os.makedirs(place.root, exist_ok=True)
        else:
            files.private_folder(place.root)
    except OSError as error:
        if place.kind != "project":
            raise files.unwritable_state(error) from error
        raise ReadOnlyError(f"Cannot make the folder {place.root} ({error.strerror}). Choose another.") from error


def _configure(draft: Draft, adopt: bool) -> None:
    found = draft.shelf.layout
    if found.problems:
        raise FormatError(f"{found.problems[0]}, then run `memskill init` again.")
    document = Document(files.CONFIG, draft.original(files.CONFIG) or _NEW_CONFIG)
    text = document.text
    ours = json.loads(text).get("memskill")
    wanted = {"format": files.FORMAT, "id": ids.new_id(), "notes": found.notes, "log": found.log}
    if not isinstance(ours, dict):
        text = jsontext.put(text, ["memskill"], ours := wanted)
    for key, value in wanted.items():
        if key not in ours:
            text = jsontext.put(text, ["memskill", key], value)
    if adopt and ours.get("adopt") is not True:
        text = jsontext.put(text, ["memskill", "adopt"], True)
    draft.put(files.CONFIG, document.encode(text))


def _state_contract(shelf: Shelf) -> list[str]:
    """These are the user's from now on, and stay out of history as a project's own AGENTS.md does."""
    found = shelf.layout
    if shelf.place.kind != "project" or found.adopt or not found.notes:
        return []
    texts = contract.files(found.notes, found.log)
    missing = [name for name in texts if not os.path.lexists(os.path.join(found.root, name))]
    for name in missing:
        files.write(os.path.join(found.root, name), texts[name].encode())
    return missing


def _starting(path: str) -> bytes:
    catalog = Catalog(path, None)
    for starter in STARTERS if path == KNOWLEDGE_INDEX else ():
        catalog.count(starter, 0)
    return catalog.encode()


def is_joined(private: Place) -> bool:
    """Whether `init_beside` has run to its end."""
    own = settings.Settings(private)
    return bool(own.stored("beside", "vault")) and own.initialised


def init_beside(shelf: Shelf, shared: Place, by: str) -> None:
    """Make the private vault that goes with a shared one."""
    _join(shared, shelf.place)
    init(shelf, by, chosen=None, adopt=False)


def _join(shared: Place, private: Place) -> None:
    """From now on the project has one set of settings, which takes in those that its private vault had."""
    theirs, own = settings.Settings(shared), settings.Settings(private)
    earlier = files.read_state(own.path)
    if "beside" not in earlier:
        general = [name for name in earlier if not name.startswith(settings.OF_ONE_VAULT)]
        theirs.put("vault", {name: earlier[name] for name in general if theirs.stored(name, "vault") is None})
        own.put("vault", dict.fromkeys(general) | {"beside": os.path.basename(theirs.path)})
