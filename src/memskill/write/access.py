"""Who is asking, and what they reach: the vaults that they read, and a writer for each that they may change."""

from __future__ import annotations

import os
from contextlib import nullcontext, suppress

from memskill.errors import MemskillError, NoVaultError, RefusedError, UsageError
from memskill.search.engine import NEVER
from memskill.storage import files, places, repository
from memskill.storage.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from memskill.reports.serving import Token
    from memskill.results import Hit, Reasons, Saved
    from memskill.search.indexer import Progress
    from memskill.search.library import Library
    from memskill.search.scope import ScopedShelf
    from memskill.search.shelf import Shelf
    from memskill.storage.places import Place
    from memskill.write.change import Writer

NO_VAULT = "There is no vault here. Run `memskill init` to make one, or name one with --vault."
SHARED, PRIVATE, PERSONAL = "shared", "private", "personal"
_OF_FILES = ("project", "private", "personal", "mount")


def _overlapping(root: str, others: list[str]) -> tuple[str, ...]:
    """Those of the folders that lie in this one, or around it."""
    return tuple(
        each for each in others if os.path.join(max(each, root), "").startswith(os.path.join(min(each, root), ""))
    )


_MOST_TITLES = 10


class Access:
    scoped: ScopedShelf  # only with a token: the one vault, as its scope shows it

    def __init__(self, place: Place, *, by: str, personal: bool, mounts: bool, fallback: bool = False) -> None:
        """With `fallback`, `place` is the personal vault only because the folder has no other."""
        self.place = place
        self.by = by
        self.token: Token | None = None  # of a caller of `serve`
        self.personal = personal
        self.fallback = fallback
        self.folder = ""  # where the work is, if a front end knows
        self.saves_to = ""  # `shared`, `private` or `personal`, if the caller chose where new entries go
        self.has_both_sides = False  # whether the private vault beside a shared one is in reach
        self.without_model = False  # for the shelves that are opened from now on
        self.watches = False  # for a process that stays, and reads again and again
        self.looks_once = False  # a hook is over in moments, so one look at the files serves all its reads
        self.lender: Access | None = None  # the server's, for a hook that runs there
        self.settings = Settings(place)
        self.progress: Progress | None = None
        self._mounts = mounts
        self.checks: list[Callable[[], None]] = []  # for the next write: see `seen.py`
        self._shelves: dict[str, Shelf] = {}
        self._lent_without_model: dict[str, Shelf] = {}

    @classmethod
    def around(cls, place: Place | None, *, by: str, folder: str) -> Access:
        """As the front ends have it: with the private vault, the personal one and the mounts."""
        access = cls(place or places.personal(), by=by, personal=True, mounts=True, fallback=place is None)
        access.folder, access.has_both_sides = folder, True
        return access

    @classmethod
    def for_token(cls, place: Place, token: Token) -> Access:
        """As a caller of `serve` has it: the entries of one vault that are in its scope, and nothing of the machine."""
        from memskill.search.scope import Scope, ScopedShelf
        from memskill.search.shelf import Engines

        # Nothing can exist beneath the null device, so no path in an entry leads to a file of the server's.
        nowhere = os.path.join(os.devnull, os.path.basename(place.project))
        access = cls(place._replace(project=nowhere), by="agent", personal=False, mounts=False)
        access.token = token
        access.scoped = ScopedShelf(access.place, Engines(place, access.settings, without_model=False))
        access.scoped.scope = Scope(namespaces=token.scope)
        return access

    @property
    def private(self) -> Place | None:
        """The user's own vault beside this one, once something was saved there."""
        return places.beside(self.place) if self.has_both_sides else None

    @property
    def is_shared(self) -> bool:
        """Whether others may come to read this vault, so that what is the user's own goes beside it."""
        place = self.place
        if place.kind != "project" or not self.has_both_sides:
            return False
        travels = os.path.basename(place.root) == places.SHARED or repository.around(place.root)
        return bool(
            travels or self.settings.stored("sync.remote", "vault") or os.path.exists(place.state("tokens.json"))
        )

    def shelf(self, place: Place) -> Shelf:
        if self.token:
            if place != self.place:
                raise RefusedError("This server offers one vault, and nothing beside it.")
            return self.scoped
        return self._kept(self._shelves, place, without_model=self.without_model)

    def _kept(self, shelves: dict[str, Shelf], place: Place, *, without_model: bool) -> Shelf:
        kept = shelves.get(place.root)
        if kept is None or (place.kind == "mount" and kept.place != place):
            shelves[place.root] = self._open(place, without_model=without_model, is_kept=True)
        return shelves[place.root]

    def lend(self, place: Place, *, without_model: bool) -> Shelf:
        shelves = self._lent_without_model if without_model else self._shelves
        shelf = self._kept(shelves, place, without_model=without_model)
        shelf.has_looked = False
        return shelf

    def _open(self, place: Place, *, without_model: bool, is_kept: bool = False) -> Shelf:
        if self.lender:
            return self.lender.lend(place, without_model=without_model)
        from memskill.search.shelf import Engines, Shelf

        watch = None
        if self.watches and is_kept:
            from memskill.storage.watching import Watch

            watch = Watch(place.root)
        return Shelf(place, Engines(place, self.settings, without_model=without_model), watch)

    @property
    def is_behind(self) -> bool:
        """Whether the last search of any open shelf left files to index or entries to embed."""
        return any(shelf.behind or shelf.has_backlog for shelf in self._shelves.values())

    def close(self) -> None:
        """Let go of the indexes and read the settings again."""
        for shelves in (self._shelves, self._lent_without_model):
            for shelf in shelves.values():
                shelf.close()
            shelves.clear()
        self.settings = Settings(self.place)

    def takes_over(self, fresh: Access) -> bool:
        """Take a newer reading of the settings and of who is asking, if the open shelves still suit it."""
        if (self.place, self.fallback) != (fresh.place, fresh.fallback):
            return False
        if any(self.settings.get(name) != fresh.settings.get(name) for name in ("model", "reranker", "engine")):
            return False
        self.settings, self.folder, self.token = fresh.settings, fresh.folder, fresh.token
        if fresh.token:
            self.scoped.scope = fresh.scoped.scope
        return True

    def places(self, *, turns: bool = False) -> list[Place]:
        """This vault, then the private one, the personal one and the mounts, if they were asked for and are there."""
        own = [place for place in (self.place, self.private) if place]
        found = [*own, places.personal()] if self.personal else own.copy()
        if turns and not self.token and os.path.isdir(self.place.root):
            found += [place.sections for place in found] + [place.conversations for place in own]
        if self._mounts:
            # The outer ones first, so that links within one are not cut.
            for root in sorted(self.settings.mounts, key=lambda root: root.count(os.sep)):
                overlaps = _overlapping(root, [place.root for place in found if place.kind in _OF_FILES])
                exclude = self.settings.get("exclude")
                found.append(places.Place(root=root, kind="mount", project=root, exclude=exclude, overlaps=overlaps))
        first = {place.root: place for place in reversed(found)}
        return [place for place in found if first[place.root] is place and os.path.isdir(place.root)]

    def places_at(self, root: str) -> list[Place]:
        """The vault with this root; with none, all of them."""
        if not root:
            return self.places()
        chosen = [place for place in (*self.places(), self.place.unmerged) if place.root == root]
        if not chosen:
            raise UsageError(f"{root} is not one of the vaults here. Choose another.")
        return chosen

    def library(self, chosen: list[Place] | None = None, *, turns: bool = False, deadline: float = NEVER) -> Library:
        """The shelves, refreshed. With `turns`, the conversation log and the ingested sections too."""
        from memskill.search.library import Library

        is_whole = chosen is None or chosen == self.places()
        if chosen is None and not (chosen := self.places(turns=turns)):
            raise NoVaultError(NO_VAULT if self.fallback else f"{self.place.root} is gone. Run `memskill init` again.")
        shelves = [self.shelf(place) for place in chosen]
        # It may have to finish what a crash interrupted, whoever's that was.
        with self.scoped.whole() if self.token else nullcontext():
            for shelf in shelves:
                self._refresh(shelf, deadline)
        if shelves and is_whole:
            shelves += self._unmerged(shelves[0], deadline)
        return Library(shelves)

    def for_recall(self, chosen: list[Place] | None = None, *, turns: bool = False, deadline: float = NEVER) -> Library:
        """The library, and the proposals that are recalled for this user while they wait."""
        from memskill.search import waiting

        shelves = self.library(chosen, turns=turns, deadline=deadline)
        is_own = self.has_both_sides and self.settings.trusted and not self.fallback
        if is_own and waiting.refresh(self.place.waiting, [each for each in (self.place, self.private) if each]):
            shelves.shelves.append(self.shelf(self.place.waiting))
            shelves.shelves[-1].refresh(deadline)
        return shelves

    def _refresh(self, shelf: Shelf, deadline: float) -> None:
        if shelf.place.overlaps:
            shelf.elsewhere = self._held_elsewhere(shelf.place, deadline)
        if shelf.place.is_mid_change:
            from memskill.write.change import finish_interrupted

            finish_interrupted(shelf)
        elif self.looks_once and shelf.has_looked and not shelf.behind:
            return
        shelf.refresh(deadline, self.progress)

    def _held_elsewhere(self, mount: Place, deadline: float) -> frozenset[str]:
        """A file that lies in two searched folders belongs to the first that reads it."""
        held, top = set(), os.path.join(mount.root, "")
        for shelf in (self.shelf(place) for place in self.places() if place.root in mount.overlaps):
            self._refresh(shelf, deadline)
            paths = (
                os.path.join(shelf.place.root, *path.split("/")) for path in (shelf.scan.files if shelf.scan else ())
            )
            held |= {path[len(top) :].replace(os.sep, "/") for path in paths if path.startswith(top)}
        return frozenset(held)

    def _unmerged(self, shelf: Shelf, deadline: float) -> list[Shelf]:
        from memskill.search import unmerged

        if not (self.has_both_sides and shelf.place == self.place and unmerged.has_copies(self.place)):
            return []
        unmerged.refresh(shelf)
        if not places.has_unmerged(self.place):
            return []
        taken = self.shelf(self.place.unmerged)
        taken.refresh(deadline)
        return [taken]

    def keyword_shelves(self, deadline: float) -> list[Shelf]:
        """The vaults that can be written, opened anew for a look that must not wait for a model."""
        found = [self._open(place, without_model=True) for place in self.places() if place.kind != "mount"]
        for shelf in found:
            shelf.refresh(deadline)
        return found

    def writer(self, place: Place) -> Writer:
        from memskill.write import new_vault
        from memskill.write.change import Writer
        from memskill.write.policy import Actor

        shelf = self.shelf(place)
        if self.token:
            from memskill.write import scoped

            return scoped.ScopedWriter(self.scoped, scoped.actor(self.place, self.token, self.settings.get("policy")))
        if place.kind == "personal" and not files.is_marked(place.root):
            new_vault.init(shelf, self.by, chosen=None, adopt=False)
        elif place.kind == "private" and place != self.place and not new_vault.is_joined(place):
            new_vault.init_beside(shelf, self.place, self.by)
        elif not os.path.isdir(place.root):
            raise NoVaultError(f"{place.root} is gone. Run `memskill init` again.")
        own, here = Settings(place), Settings(self.place)
        # A personal vault with no policy of its own follows the project in which the agent works.
        policy = (own if place.kind == "personal" and own.level("policy") == "vault" else here).get("policy")
        author = here.get("author") or own.get("author") or new_vault.author(place)
        writer = Writer(shelf, Actor(by=self.by, author=author, policy=policy, heard_at=self.place))
        writer.checks = self.checks
        return writer

    def writer_of(self, entry_id: str) -> Writer:
        """An entry that git took away first gets a place in the private vault, where it can be changed."""
        library = self.library(turns=True)
        shelf, entry = library.locate(entry_id)
        if shelf.place.kind == "unmerged":
            return self.keep_unmerged(entry.id)[0]
        writer = self.writer(shelf.place)
        writer.notices = library.twins(entry)
        return writer

    def keep_unmerged(self, entry_id: str) -> tuple[Writer, Saved]:
        """Give an entry that git took away a place in the private vault."""
        from memskill.search import unmerged
        from memskill.write.draft import Draft

        entry, writer = Draft(self.shelf(self.place.unmerged)).get(entry_id), self.writer_for(PRIVATE)
        saved = writer.take_in(entry, f"Kept from the branch {entry.branch}")
        unmerged.drop(self.place, entry.id)
        return writer, saved

    def writer_for(self, side: str = "") -> Writer:
        """By default, this vault's. One that nobody shares is private already."""
        if side == PERSONAL:
            return self.writer(places.personal())
        if self.fallback:
            raise NoVaultError(f"{NO_VAULT} To save to your personal vault instead, add --global.")
        if side == SHARED and self.place.kind != "project":
            raise UsageError("This project has no shared vault here. Make one with `memskill init --shared`.")
        if side == PRIVATE and (self.private or self.is_shared):
            return self.writer(self.private or places.new_private(self.place.project))
        return self.writer(self.place)

    @property
    def gives_notices(self) -> bool:
        """What a caller of `serve` does is not announced in the owner's conversations."""
        return self.by == "agent" and not self.token and bool(self.settings.get("notices"))

    def tell_user(self, line: str) -> None:
        """Leave word of what an agent removed or set outside the write path, for a hook to show."""
        from memskill.storage import usage

        if self.gives_notices:
            usage.note_receipt(self.place, f"memskill: {line}", urgent=True)

    def note_recall(self, hits: Sequence[Hit], text: str, session: str = "", why: Reasons = ()) -> None:
        """Note in private state what was recalled. `text` is what the agent was given."""
        from memskill.storage import usage
        from memskill.text import terms

        if not hits:
            if text and self.settings.trusted:
                # A brief or a cue names no entry, and still takes room in the agent's context.
                usage.note_read(self.place, "", [], self.by, terms.count_tokens(text), session)
            return
        titles = ", ".join(f'"{hit.entry.title[:80]}"' for hit in hits[:_MOST_TITLES])
        more = f" and {len(hits) - _MOST_TITLES} more" if len(hits) > _MOST_TITLES else ""
        entry_ids = [hit.entry.id for hit in hits]
        message, tokens = f"Recalled {titles}{more}", terms.count_tokens(text)
        usage.note_read(self.place, message, entry_ids, self.by, tokens, session, why)
        names = dict.fromkeys(hit.entry.path.rpartition("/")[2] for hit in hits if hit.entry.vault == self.place.root)
        if names and not self.token and self.settings.get("log.reads"):
            what = "Retrieved experience" if all(name.startswith("skill-") for name in names) else "Loaded knowledge"
            # A read never waits for the lock, and never fails for want of this line.
            with suppress(MemskillError):
                writer = self.writer(self.place)
                with writer.changing(wait=0.2) as draft:
                    writer.commit(draft, "read", f"{what}: {', '.join(names)}", outcome="unchanged")
