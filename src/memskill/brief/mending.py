"""Bringing up to date the entries that call something open which has ended."""

from __future__ import annotations

from memskill import clock, ids, kinds
from memskill.brief import claims, doubts
from memskill.brief.doubts import Outdated
from memskill.entry import Entry, weaker
from memskill.results import Saved
from memskill.storage import files, git, repository
from memskill.write import policy, proposals, screen
from memskill.write.change import Writer
from memskill.write.draft import Draft

_MOST_MARKS = 5000


def _is_shared(writer: Writer) -> bool:
    """Whether the project's repository tracks the vault, so that a change would show in the user's next commit."""
    place = writer.place
    paths = list(writer.shelf.read(lambda index: index.blobs()))
    if place.kind != "project" or not repository.around(place.root):
        return False
    return not set(map(str.encode, paths)).isdisjoint(git.read(place.root, "ls-files", "-z").split(b"\0"))


def _mended(old: Entry, outdated: Outdated) -> Entry:
    """The source vouches for the new words, and the user has not."""
    endings = {ending.subject: ending for ending in outdated.endings}
    words = {name: claims.mended(getattr(old, name), endings) for name in ("title", "summary", "text")}
    if (new := old._replace(**words)) == old:
        return old
    new = new._replace(confidence=weaker(old.confidence, "probable"), quote="", by=policy.AGENT)
    if kinds.kind_of(old.path) != kinds.JOURNAL:
        return new._replace(updated=clock.today())
    kept = ("title", "text", "type", "summary", "tags", "files", "anchors", "namespace", "sensitivity", "expires")
    return Entry(
        **{name: getattr(new, name) for name in (*kept, "review_after", "confidence", "by", "path")},
        id=ids.new_id(),
        date=clock.today(),
        created=screen.now(),
        source=f"the brief: {outdated.news}",
        supersedes=(old.id,),
    )


def _write(draft: Draft, old: Entry, new: Entry) -> None:
    if new.id == old.id:
        draft.update(new)
    else:
        draft.add(new)
        draft.update(old._replace(status="superseded", valid_to=new.created, superseded_by=new.id))


def mend(writer: Writer, found: list[Outdated], wait: float) -> tuple[Saved | None, list[Outdated]]:
    """One change for them all, or a proposal for each. Return what was done, and to which."""
    proposes = writer.actor.policy == "ask" and _is_shared(writer)
    saved, done = None, []
    writer.require_history("bringing an entry up to date")
    with writer.changing(wait) as draft:
        before = set(doubts.mended_before(writer.place))
        for outdated in found:
            old = draft.find(outdated.entry.id)
            if not old or old.status != "active" or before.issuperset(outdated.marks):
                continue
            if (new := _mended(old, outdated)) == old:
                continue
            done.append(outdated)
            if proposes:
                saved = proposals.propose(writer, outdated.news, new, old if new.id == old.id else None)
            else:
                _write(draft, old, new)
        if done and not proposes:
            message = "; ".join(f'{each.entry.path}: "{each.entry.title}" ({each.news})' for each in done[:5])
            saved = writer.commit(draft, "update", f"Brought up to date {message}", outcome="updated")
        marks = [*doubts.mended_before(writer.place), *(mark for each in done for mark in each.marks)]
        files.write_state(writer.place.state(doubts.MENDED), {"marks": marks[-_MOST_MARKS:]})
    return saved, done
