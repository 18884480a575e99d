"""What an agent may do: the one table of commands, tools and settings. Whatever it does not list is the user's.

Allowed is not the same as at once: a write of an entry still meets the policy in the write path.
"""

from __future__ import annotations

import glob
import os
import time
from collections.abc import Callable, Mapping, Set
from typing import Any

from memskill.entry import Value
from memskill.errors import RefusedError
from memskill.storage import files, places, repository
from memskill.storage.places import Place
from memskill.storage.settings import OFF, ROUTES, Settings
from memskill.write.access import Access

# The cases in which a limit does not bind. `guard.py` tells whether one holds.
HAS_TOKENS = "the user has made a token, so that every caller needs one"
KNOWN_REMOTE = "it is the remote that the user chose"
REMOVING = "it is taken away and not added"
THIS_PROJECT = "the transcripts are of this project"
MECHANICAL = "no fix needs judgement about an entry"
OWN_PROPOSALS = "an agent proposed them itself"


class Limit(Value):
    what: str  # what only the user can do; or, where their word is enough, the command that they could run
    takes_word: bool = False  # under `ask` the user's word lifts it, and `auto` and a dry run need none
    takes_no: bool = False  # that word may be a no, since it turns something down
    unless: str = ""


class Rights(Value):
    """Options go by their long names, a command's arguments in capitals, and actions and parameters as they are."""

    may: str = ""
    limits: Mapping[str, Limit] = {}  # each binds when all its words are given, so one with no words always does

    @property
    def classed(self) -> set[str]:
        return {*self.may.split(), *(key for key in self.limits if " " not in key)}


def _user(what: str, unless: str = "") -> Limit:
    return Limit(what=what, unless=unless)


def _word(command: str, unless: str = "") -> Limit:
    return Limit(what=f"memskill {command}", takes_word=True, unless=unless)


def _answer(command: str, unless: str = "") -> Limit:
    return _word(command, unless)._replace(takes_no=True)


_CONSOLIDATE = _word("consolidate --apply")
_FIX = _word("lint --interactive", MECHANICAL)
_REJECT = _answer("inbox reject ID", OWN_PROPOSALS)
_PICK = _answer("recordnow")
_QMD = _user("have memory copied into QMD")
_FILTERS = "--pool --type --tag --namespace --at"
_TRIGGERS = "--context --path --command --always"
_VALIDITY = "--valid-from --valid-to --expires --review-after --sensitivity"

# What `init` may not do depends on what is there already, and it holds for the command and the tool alike.
TRUST = _user("trust a vault that they have not set up on this machine")
SHARE = _user("put memory in the project's folder, where they have chosen a private vault")
# What an agent reads goes to its model's provider and into this project's log, and it may save it for this team.
EVERYWHERE = _user("search the memory of their other projects")

EVERY_COMMAND = frozenset(("--vault", "--json"))

COMMANDS = {
    "init": Rights(
        may="DIRECTORY --policy --shared --private --global --adopt --model --no-model --client --mem-engine",
        limits={
            "--global DIRECTORY": _user("choose the folder of the personal vault"),
            "--from": _user("give this project the memory of another"),
            **dict.fromkeys(("--qmd-scope", "--qmd-knowledge", "--qmd-experience", "--qmd-mask"), _QMD),
        },
    ),
    "import": Rights(
        may="--client --quote --dry-run",
        limits={
            "PATHS": _user("import what may be another project's", THIS_PROJECT),
            **dict.fromkeys(
                ("--reflect", "--reviews"), _user("have the past read, which spends their quota with no cap")
            ),
        },
    ),
    "status": Rights(may="--global"),
    "config": Rights(may="WORDS --unset --user --global"),
    # Hooks recall from a mount, so to add one is to trust it.
    "mount": Rights(may="--remove --user", limits={"DIRECTORY": _user("mount a folder", REMOVING)}),
    "reindex": Rights(may="--rebuild --global"),
    "completion": Rights(may="SHELL"),
    "install": Rights(may="CLIENTS --user --dry-run"),
    "uninstall": Rights(may="CLIENTS --all --user --dry-run"),
    "doctor": Rights(may="--fix"),
    "search": Rights(
        may=f"QUERY --limit {_FILTERS} --all --deep --explain --entry --global", limits={"--everywhere": EVERYWHERE}
    ),
    "recall": Rights(may=f"QUERY --start --client --budget {_FILTERS} --deep --global"),
    "list": Rights(may=f"--limit {_FILTERS} --category --skill --confidence --global --private"),
    "show": Rights(may="ENTRY_ID --global --private"),
    "remember": Rights(
        may="TEXT --title --type --tag --category --skill --project --rejected --file --summary --source "
        f"--supersedes --into {_TRIGGERS} {_VALIDITY} --namespace --quote --propose --global --private --shared"
    ),
    "edit": Rights(
        may=f"ENTRY_ID WORDS --text --title --summary --tag --untag --file --add-context "
        f"{_TRIGGERS} {_VALIDITY} --quote"
    ),
    "move": Rights(may="ENTRY_ID --category --skill --type --global --private --shared --quote"),
    "link": Rights(may="FIRST SECOND --note --remove --quote"),
    "confirm": Rights(may="ENTRY_ID", limits={"": _user("confirm an entry")}),
    "forget": Rights(
        may="ENTRY_ID --quote",
        limits={
            "--purge": _user("purge an entry"),
            "--private": _user("choose the vault to forget from"),
            "--global": _user("choose the vault to forget from"),
        },
    ),
    "project": Rights(
        may="list new check NAMES --purpose --fix --max-kb --min-keep --quote --dry-run --global",
        limits={
            "archive": _word("project archive NAME"),
            "restore": _word("project restore NAME"),
            "rotate": _word("project rotate"),
        },
    ),
    "brief": Rights(),
    "resume": Rights(),
    "checkpoint": Rights(may="NOTE --next --thread --close --task --title --done --dry-run"),
    "plan": Rights(may="start status tick finish drop WORDS --title --file --quote"),
    "recheck": Rights(may="ENTRY_ID"),
    "inbox": Rights(
        may="list show diff approve IDS --all --keep-both --text --title --quote --private --shared",
        limits={
            "reject": _REJECT,
            "edit": _word("inbox edit ID", OWN_PROPOSALS),
            "restore": _word("inbox restore ID"),
            "review": _user("go through the inbox key by key"),
        },
    ),
    "recordnow": Rights(may="--add --session --quote", limits={"ANSWER": _PICK}),
    "reflect": Rights(may="--session --request --answer --due"),
    "log": Rights(may="--limit --reads --global"),
    "undo": Rights(may="CHANGE --global --quote"),
    "sweep": Rights(may="--global"),
    "ui": Rights(may="--port --global", limits={"--no-open": _user("get the address of the page, which acts as them")}),
    "lint": Rights(
        may="FINDINGS --fix --interactive --ignored --restore --check --limit --quote --dry-run --global --private",
        limits={"--fix FINDINGS": _FIX, "--ignore": _answer("lint --ignore ID")},
    ),
    "ingest": Rights(
        may="SOURCE --pick --entries --quote --dry-run --global", limits={"--remove": _word("ingest SOURCE --remove")}
    ),
    "consolidate": Rights(
        may="--only --namespace --quote --dry-run --global --private", limits={"--apply": _CONSOLIDATE}
    ),
    "graph": Rights(may="ENTRY_ID --depth --limit --mermaid --global"),
    "upgrade": Rights(may="--dry-run", limits={"--force": _user("replace skills that they have edited")}),
    "sync": Rights(
        may="--all --global --private --pull",
        limits={
            "REMOTE": _user("choose the address that memory is synced with", KNOWN_REMOTE),
            "--name": _user("choose which vault on the remote this one is joined with"),
            "--rewrite": _user("rewrite a remote's history"),
        },
    ),
    "serve": Rights(
        may="--port --read-only --sync --rate --max-body --tokens",
        limits={
            "--host": _user("choose the address at which a vault is served"),
            "": _user("serve a vault with no tokens, which opens it to every program on this machine", HAS_TOKENS),
        },
    ),
    "token": Rights(
        may="list NAME --write --scope --whole-vault --tokens",
        limits={"create": _user("create a token"), "revoke": _user("revoke a token")},
    ),
    "turn": Rights(may="PROMPT --session --skill --new"),
    "hook": Rights(may="CLIENT EVENT"),
    "mcp": Rights(may="--compat"),
    "merge-driver": Rights(may="VERSIONS PATH"),
}

TOOLS = {
    "recall": Rights(may="query budget pool"),
    "search": Rights(may="query limit pool type tags namespace at confidence deep"),
    "read": Rights(may="id offset"),
    "brief": Rights(may="view"),
    "remember": Rights(
        may="text title type quote tags files category skill project rejected review_after summary source "
        "supersedes into expires namespace personal side propose work next threads context paths commands always"
    ),
    "revise": Rights(
        may="edit move link unlink forget recheck tick close "
        "id text title tags files valid_to quote category skill type other note side context paths commands always"
    ),
    "inbox": Rights(
        may="list approve recordnow reflect id quote keep_both pick answer",
        limits={"reject": _REJECT, "recordnow pick": _PICK},
    ),
    "upkeep": Rights(
        may="status log undo lint ingest consolidate reindex upgrade init "
        "change source pick entries quote dry_run placement policy",
        limits={"lint pick": _FIX, "consolidate pick": _CONSOLIDATE},
    ),
    "memos_store": Rights(may="content type tags ttl pool context metadata provenance filter_retain namespace scope"),
    "memos_search": Rights(
        may="query limit tags namespaces pool provenance includeQuarantined harness compact namespace scope"
    ),
    "memos_context_pack": Rights(
        may="query tokenBudget format includeSummary semanticDedup multiStream namespace scope"
    ),
    "memos_search_temporal": Rights(may="query atTime limit namespace"),
    "memos_consolidate": Rights(
        may="namespace dryRun summarize decay decayHalfLifeDays minRetentionScore olderThanDays quote",
        limits={"": _CONSOLIDATE},
    ),
}


def limits(table: Mapping[str, Rights], name: str, words: Set[str]) -> list[Limit]:
    """Those that bind an agent which gives these words to a command or a tool."""
    if name not in table:
        return [_user(f"use {name}")]
    rights = table[name]
    unlisted = [_user(f"use {name} with {word}") for word in sorted(words - rights.classed - EVERY_COMMAND)]
    return [*unlisted, *(limit for key, limit in rights.limits.items() if words >= set(key.split()))]


class Direction(Value):
    may: Callable[[Any, Any], bool]  # from the value that holds, and the one that would
    what: str = ""  # what only the user can do


def _only_to(value: object, what: str) -> Direction:
    return Direction(may=lambda _, after: after == value, what=what)


def _never(what: str) -> Direction:
    return Direction(may=lambda *_: False, what=what)


ANY = Direction(may=lambda *_: True)

SETTINGS = {
    "policy": _only_to("ask", "loosen the policy"),
    "enabled": _only_to(False, "turn the hooks on, which keep what is said"),
    "notices": _only_to(True, "silence the notices"),
    "recall.budget": ANY,
    "exclude": Direction(may=lambda before, after: before == after, what="choose which of their notes are read"),
    "core.budget": ANY,
    "hold": _only_to(True, "let calls run without the user's rules in view"),
    "capture": _only_to(False, "turn capture on"),
    # See also `SHORTEN`.
    "capture.days": Direction(may=lambda before, after: after < before, what="have conversations kept for longer"),
    "extract": _only_to(False, "turn extraction on"),
    "extract.ignore": Direction(
        may=lambda before, after: bool(after) and not before, what="change what is never picked out"
    ),
    **{f"extract.{kind}": _only_to("", "have more picked out of conversations") for kind in ROUTES if kind != "fix"},
    **{f"route.{kind}": _only_to("none", "choose where what is picked out is kept") for kind in ROUTES},
    "reflect.command": _only_to(OFF, "choose a program that reads conversations"),
    "reflect.auto": _only_to(False, "have their quota spent in the background"),
    "reflect.daily": Direction(may=lambda before, after: after < before, what="have more of their quota spent"),
    "reflect.timeout": ANY,
    **{f"reflect.model.{client}": _never("choose the model that reflects") for client in ("claude", "codex", "gemini")},
    "log.reads": _only_to(False, "have recalls written to the vault's log"),
    "author": _never("choose the name on new entries"),
    "model": ANY,
    "reranker": ANY,
    "engine": _only_to("default", "choose an engine that keeps a copy of memory elsewhere"),
    **dict.fromkeys(("qmd.scope", "qmd.knowledge", "qmd.experience", "qmd.mask"), _never(_QMD.what)),
    "postgres.url": _never("choose the address that memory is sent to"),
    "postgres.branch": _never("choose the branch whose memory is sent to the database"),
    "ingest.allow_private": _only_to(False, "let agents fetch private addresses"),
    "brief.start": ANY,
    "brief.repos": _only_to("", "add repositories to the brief"),
    **dict.fromkeys(("brief.github", "brief.jira", "brief.linear"), _only_to(OFF, "choose where a token is sent")),
    "brief.projects": ANY,
    "sync.remote": _never("choose the address that memory is synced with"),
    "sync.auto": _only_to(False, "have memory synced without being asked"),
    "personal": _never("choose the folder of the personal vault"),
}

# No undo brings a conversation back.
SHORTEN = _user("lower capture.days so far that conversations which are kept now would be deleted")


def direction(name: str) -> Direction:
    return SETTINGS.get(name) or _never(f"change {name}")


def refusal(what: str, command: str = "this command") -> RefusedError:
    return RefusedError(f"Only the user can {what}, so nothing was done. Ask them to run {command} in their terminal.")


def check_setting(access: Access, name: str, value: object, level: str) -> bool:
    """Refuse an agent's change of a setting, which None removes, or say whether there is anything to store."""
    own, allowed = access.settings, direction(name)
    # The value for all vaults is judged by itself, as some vault has none of its own to hide it.
    before = own.get(name, below="vault" if level == "user" else "")
    after = own.get(name, below=level) if value is None else value
    if (
        value is None
        and (name, level, access.place.kind) == ("policy", "vault", "personal")
        and own.stored(name, level)
    ):
        # With no policy of its own, the personal vault follows that of each project.
        after = "auto"
    if not allowed.may(before, after):
        if after != before:
            raise refusal(allowed.what)
        # Stored, a value that holds already would outlast the user's later change of the wider setting.
        return value is None
    if name == "capture.days" and _has_older_conversations(access.place, level, after):
        raise refusal(SHORTEN.what)
    return True


def _has_older_conversations(place: Place, level: str, days: Any) -> bool:
    own = [glob.escape(each.state()) for each in (place, places.beside(place)) if each]
    folders = [os.path.join(glob.escape(places.states_folder()), "*")] if level == "user" else own
    logs = (path for folder in folders for path in glob.iglob(os.path.join(folder, "conversations", "*", "*")))
    return any(time.time() - os.path.getmtime(path) > days * 86400 for path in logs)


def check_init(access: Access, policy: str | None) -> dict[str, Any]:
    """Refuse an agent's `init`, or give the settings that the vault then gets, its policy among them.

    A new vault may hide another from part of a project, so it is no way around what the user chose for that one.
    """
    place, own = access.place, access.settings
    vaults = [place] if own.initialised or place.kind == "personal" else _of_project(place)
    if any(_holds_memory(each) and not Settings(each).trusted for each in vaults):
        raise refusal(TRUST.what, "`memskill init`")
    earlier = {each: Settings(each) for each in vaults if _was_there(each)}
    if place.kind == "project" and {each.kind for each in earlier} == {"private"}:
        raise refusal(SHARE.what, "`memskill init --shared`")
    if policy == "auto" and any(theirs.get("policy") != "auto" for theirs in earlier.values()):
        raise refusal(direction("policy").what, "`memskill init --policy auto`")
    stricter = {
        name: theirs.get(name)
        for theirs in earlier.values()
        for name, allowed in SETTINGS.items()
        if allowed is not ANY and theirs.get(name) != own.get(name)
        if allowed.may(own.get(name), theirs.get(name))
    }
    holds_already = bool(earlier) and policy == own.get("policy") == "auto"
    return stricter | ({"policy": policy} if policy and not holds_already else {})


def _of_project(place: Place) -> list[Place]:
    """A vault and the others of its project, with those that were set up where one usually is and have gone since."""
    folder = place.project if place.kind == "private" else place.root
    repo = repository.around(folder)
    top = repo.root if repo else place.project
    usual = filter(_was_there, (places.at(top), places.at(os.path.join(top, places.SHARED))))
    others = (places.nearest(folder), places.private(folder), *usual)
    return [place, *(each for each in others if each and each.root != place.root and each.kind != "personal")]


def _was_there(place: Place) -> bool:
    """Its settings outlast its files. The personal vault is every project's, even before its first entry."""
    return place.kind == "personal" or files.is_marked(place.root) or bool(Settings(place).stored("vault", "vault"))


def _holds_memory(place: Place) -> bool:
    """A shared vault counts even without the files that mark it."""
    is_shared = os.path.basename(place.root) == places.SHARED
    return files.is_vault(place.root) or (is_shared and bool(glob.glob("*", root_dir=place.root)))
