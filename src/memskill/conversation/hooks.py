"""One run of a hook: find the vault, pass the event to the conversation, and answer in the client's own form.

Most runs have nothing to say, so the conversation and the search are imported only once they are needed.
"""

from __future__ import annotations

import json
import os

from memskill.adapters import clients
from memskill.adapters.clients import ANSWER, BEFORE, COMPACT, END, FAILURE, PROMPT, START, STOP, SUBAGENT, TOOL
from memskill.results import Reply
from memskill.storage import places, usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.adapters.clients import Event
    from memskill.storage.places import Place
    from memskill.write.access import Access

_LINE_CHARACTERS = 600
_LINE_BYTES = 800


class Hook:
    def __init__(self, deadline: float, chosen: str | None = None) -> None:
        """`chosen` is the vault that the hook's command names."""
        self._deadline = deadline
        self._chosen = chosen
        self._lender: Access | None = None
        self.without_model = False

    def borrow(self, lender: Access, folder: str) -> bool:
        """Use a server's open shelves for an event in this folder. Return whether they are of its vault."""
        place = places.find(folder, self._chosen)
        if lender.takes_over(lender.around(place, by="agent", folder=folder)):
            self._lender = lender
        return self._lender is not None

    def read(self, client: str, event_name: str, sent: bytes) -> Event | None:
        """The event that a client sent, or None if we have no use for it."""
        if client not in clients.CLIENTS:
            raise ValueError(f"there is no hook for the client {client!r}")
        payload = sent.decode("utf-8-sig", "replace")
        return clients.read_event(clients.CLIENTS[client], event_name, json.loads(payload)) if payload.strip() else None

    def respond(self, event: Event) -> dict[str, object]:
        place = places.find(event.cwd, self._chosen)
        if place is None and not places.any_beyond_projects():
            return {}
        home = place or places.personal()
        usage.note_hook(home, event.client.name)
        if _calls_for_sync(event):
            from memskill.sharing import autosync

            autosync.at(event.kind, place)
        try:
            # A client gives its last hook little time. Any other hook first notes that its conversation goes on.
            self._start_reflection(event, place, (END,))
            reply = Reply() if _is_idle(event, home) else self._reply(event, place)
            self._start_reflection(event, place, (START, PROMPT, STOP))
        except Exception as error:  # noqa: BLE001 - a start that fails each time must still be able to say so
            self.note_fault(error)
            reply = Reply()
        if event.kind == BEFORE:
            # Any other answer could be taken for a permission, which is the user's to give.
            return clients.held(event, reply.text, reply.line) if reply.holds else {}
        return clients.output(event, reply.text, _line_for_user(event, reply, home), reply.brief)

    def note_fault(self, fault: Exception | str) -> None:
        """The user is told of it at the next start."""
        usage.note_fault(fault if isinstance(fault, str) else f"{type(fault).__name__}: {fault}")

    def _start_reflection(self, event: Event, place: Place | None, kinds: tuple[str, ...]) -> None:
        if place and event.kind in kinds and not event.is_subagent and os.path.isdir(place.state("reflection")):
            from memskill.conversation import due

            try:
                due.start_if_any(place, event, self._chosen, has_ended=event.kind == END)
            except OSError as error:
                self.note_fault(f"Reflection was not started: {error.strerror} ({error.filename})")

    def _reply(self, event: Event, place: Place | None) -> Reply:
        from memskill.conversation.conversation import Conversation
        from memskill.write.access import Access

        access = Access.around(place, by="agent", folder=event.cwd)
        access.looks_once, access.lender, access.without_model = True, self._lender, self.without_model
        conversation = Conversation(access, event.session, self._deadline, event.context, event.client.name)
        hears = event.client.hears
        if event.kind == START or event.is_compacted:
            return conversation.start(is_new=event.is_new_context, is_compacted=event.is_compacted)
        if event.kind == SUBAGENT:
            return conversation.start_subagent() if event.context else Reply()
        if event.kind == BEFORE:
            return conversation.before_action(event.action)
        if event.kind == PROMPT:
            if event.summary:
                conversation.note_summary(event.summary)
            return conversation.prompt(event.prompt, is_subagent=event.is_subagent, may_start=START not in hears)
        if event.kind in (TOOL, FAILURE):
            return conversation.action(event.action, later=event.kind not in hears)
        if event.kind == COMPACT:
            conversation.forget_context()
        elif not event.is_subagent:
            conversation.answer(event.answer, is_over=event.kind != ANSWER)
            if event.kind != ANSWER:
                conversation.stop(is_last=event.is_last)
        elif event.context in ("", event.session):
            # A subagent's answer is not to the user. Only in a session of its own has it candidates to keep.
            conversation.answer("")
        return Reply()


def _calls_for_sync(event: Event) -> bool:
    """Gemini's, OpenCode's and Hermes's first prompt is their start, and OpenCode ends a session only to delete it."""
    if event.is_subagent:
        return False
    if event.kind == PROMPT:
        return START not in event.client.events.values()
    if event.kind == STOP:
        return event.client.name == "opencode"
    return event.kind in (START, END) and not event.is_new_context


def _is_idle(event: Event, place: Place) -> bool:
    """Whether it is a tool call that memory has nothing to do with. Most are, and finding that out must cost little."""
    from memskill.storage import sessions

    action = event.action
    if event.kind not in (BEFORE, TOOL, FAILURE):
        return False
    if event.kind != BEFORE:
        if action.skills or action.error or "gh pr " in action.command:
            return False
        if (action.command or action.edits) and sessions.awaits_fix(place, event.session):
            return False
        if COMPACT in event.client.events.values() and sessions.awaits_start(place, event.session, event.context):
            return False
    paths = action.creates if event.kind == BEFORE else action.files
    if not (paths or action.command):
        return True
    from memskill.search.actions import Touched

    touched, triggered = Touched(place.project, paths, action.command, anchors=event.kind != BEFORE), dict[str, str]()
    for each in _in_reach(place, event.client.name):
        if (found := touched.glance(each)) is None:
            return False
        triggered |= found
    if triggered and not sessions.in_view(place, event.session, event.context).issuperset(triggered.values()):
        return False
    if triggered and event.kind != BEFORE:
        usage.note_matches(place, event.session, triggered)
    return True


def _in_reach(place: Place, client: str) -> list[Place]:
    """As `Access.places` has them, which is too slow to import for each call."""
    from memskill.storage.settings import Settings

    found = [place, places.beside(place), place.unmerged if places.has_unmerged(place) else None, places.personal()]
    found += [place.waiting] if places.has_notes(place.waiting) else []
    found += [places.Place(root=root, kind="mount", project=root) for root in Settings(place).mounts]
    found.append(place.other_rules(client))
    return [each for each in dict.fromkeys(found) if each and os.path.isdir(each.root)]


def _line_for_user(event: Event, reply: Reply, home: Place) -> str:
    """What was recalled, a fault of an earlier hook, and the receipts that wait. A subagent leaves the last two."""
    lines = []
    if reply.line:
        lines += [reply.line, *(f"({notice.message})" for notice in reply.warnings)]
    is_start = event.kind == START or (event.kind == PROMPT and START not in event.client.hears)
    if is_start and not event.is_subagent and (fault := usage.take_fault()):
        lines.append(f"memskill: a hook failed: {fault}")
    line = "\n".join(lines)[:_LINE_CHARACTERS].encode("utf-8", "replace")[:_LINE_BYTES].decode(errors="ignore")
    if not event.client.tells_user or event.is_last or event.is_subagent:
        return line
    room = _LINE_BYTES - len(line.encode())
    receipts = usage.take_receipts(home, room)
    if not receipts and event.kind not in (TOOL, FAILURE):
        # A command with --global leaves its line in the personal vault.
        receipts = usage.take_receipts(places.personal(), room)
    return "\n".join(filter(None, (line, *receipts)))
