"""The user's settings. They live in the user's own folders, so a cloned vault cannot choose any of them."""

from __future__ import annotations

import os
import re
import time

from memskill.entry import TYPES, Value
from memskill.errors import FormatError, UsageError
from memskill.results import Problem
from memskill.storage import files, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memskill.entry import Entry
    from memskill.storage.places import Place

NO_MODEL = "none"
OFF = "off"
# A token is sent there, so it is HTTPS, or this machine.
_ADDRESS = r"(?:https://[\w.-]+|http://(?:localhost|127\.0\.0\.1))(?::\d{1,5})?(?:/[\w./-]*)?"


class Setting(Value):
    default: str | int | bool
    help: str
    choices: tuple[str, ...] = ()
    user_wide: bool = False  # it has one value for all vaults
    form: str = ""  # a pattern that the value must match, as `help` describes

    def allows(self, value: object) -> bool:
        fits = type(value) is type(self.default) and (not self.choices or value in self.choices)
        return fits and (not self.form or re.fullmatch(self.form, str(value)) is not None)


# The type that each kind of candidate gets.
ROUTES = {"preference": "preference", "correction": "feedback", "decision": "decision", "environment": "fact"}
ROUTES |= {"pull_request": "status", "fix": "lesson"}
_ROUTABLE = (*(name for name in TYPES if name not in ("experience", "user")), "none")

SETTINGS = {
    "policy": Setting(default="ask", choices=("ask", "auto"), help="Whether an agent's write needs the user's word"),
    "enabled": Setting(default=True, help="Whether hooks and `turn` recall anything"),
    "notices": Setting(default=True, help="Whether the user sees a line for each recall and save"),
    "recall.budget": Setting(default=1200, help="The most tokens that are added to one prompt"),
    "core.budget": Setting(default=2400, help="The most tokens that a conversation starts with, beside the brief"),
    "hold": Setting(default=True, help="Whether a call is held once when one of your rules for it is not in view"),
    "capture": Setting(default=True, help="Whether prompts and final answers go to the private conversation log"),
    "capture.days": Setting(default=90, help="How long a captured conversation is kept"),
    "extract": Setting(default=True, help="Whether lasting statements and fixes are picked out of each turn"),
    "extract.ignore": Setting(default="", help="A pattern for sentences that are never picked out"),
    **{
        f"extract.{kind}": Setting(default="", help="A pattern for more sentences of this kind")
        for kind in ROUTES
        if kind != "fix"
    },
    **{
        f"route.{kind}": Setting(default=to, choices=_ROUTABLE, help="The type that this kind is saved as, or `none`")
        for kind, to in ROUTES.items()
    },
    "reflect.command": Setting(
        default=OFF, help="Who reads finished conversations: `off`, `client`, `claude`, `codex`, `gemini` or a command"
    ),
    "reflect.auto": Setting(default=True, help="Whether a hook starts reflection, once that is on"),
    "reflect.daily": Setting(default=20, help="The most requests that reflection makes in a day, over all projects"),
    "reflect.timeout": Setting(default=300, help="How many seconds one request may take"),
    **{
        f"reflect.model.{client}": Setting(
            default=model, help="The model that this client reflects with; empty for its own"
        )
        for client, model in (("claude", "haiku"), ("codex", ""), ("gemini", "flash"))
    },
    "exclude": Setting(default="", help="What is not read of adopted and mounted folders: globs, with commas between"),
    "log.reads": Setting(default=False, help="Whether recalls are also written to `log.md`"),
    "author": Setting(default="", help="The name on new entries; `init` takes it from git"),
    "model": Setting(default="default", help="The embedder: `default`, `multilingual`, `none`, a hub name or a folder"),
    "reranker": Setting(default="default", help="The cross-encoder of `--deep`: `default`, a hub name or a folder"),
    "engine": Setting(default="default", help="What finds the candidates of a search"),
    "qmd.scope": Setting(default="project", choices=("project", "global"), help="How QMD's collections are named"),
    "qmd.knowledge": Setting(default="", help="QMD's collection for `knowledge-base/`"),
    "qmd.experience": Setting(default="", help="QMD's collection for `experience/`"),
    "qmd.mask": Setting(default="**/*.md", help="The files that QMD indexes"),
    "postgres.url": Setting(default="", help="The database of the `postgres` engine; `MEMSKILL_POSTGRES_URL` wins"),
    "postgres.branch": Setting(
        default="", help="The shared branch, as `REMOTE/BRANCH`; otherwise origin's default one"
    ),
    "ingest.allow_private": Setting(default=False, help="Whether an agent's URL may lead to a private address"),
    "brief.start": Setting(default=True, help="Whether a conversation starts with the brief"),
    "brief.repos": Setting(default="", help="More repositories for the brief: folders, with commas between them"),
    "brief.github": Setting(
        default=OFF, form=f"on|off|{_ADDRESS}", help="`on`, `off`, or an Enterprise https:// address"
    ),
    "brief.jira": Setting(default=OFF, form=f"off|{_ADDRESS}", help="`off`, or a Jira Cloud site's https:// address"),
    "brief.linear": Setting(default=OFF, form=f"on|off|{_ADDRESS}", help="`on`, `off`, or a proxy's https:// address"),
    "brief.projects": Setting(default="", form=r"[\w, ]*", help="The Jira projects or Linear teams to show: `ENG,OPS`"),
    "sync.remote": Setting(default="", help="The git repository that `sync` exchanges with"),
    "sync.auto": Setting(default=False, help="Whether to sync at a conversation's start and end"),
    "personal": Setting(default="", user_wide=True, help="The folder of the personal vault"),
}
_BOOLEANS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
_SAFE_MEANWHILE = "so nothing is captured, extracted or synced, and agents ask before they save"
# What holds in place of a setting that cannot be read: it may have been this, and anything else keeps or shares more.
_SAFEST: dict[str, Any] = {"policy": "ask", "engine": "default", "sync.remote": ""}
_SAFEST |= dict.fromkeys(("capture", "extract", "log.reads", "ingest.allow_private", "sync.auto"), False)
_SAFEST |= dict.fromkeys(("brief.github", "brief.jira", "brief.linear", "reflect.command"), OFF)
# A setting that limits another takes that one with it.
_LIMITS = {"capture.days": "capture", "extract.ignore": "extract", "enabled": "capture"}
_LIMITS |= dict.fromkeys(("reflect.auto", "reflect.daily"), "reflect.command")
_LIMITS |= {f"route.{kind}": "extract" for kind in ROUTES}
# Kept beside the settings: the mounts, which vault and clones the user trusts, and which file a private vault follows.
_BOOKKEEPING = ("mounts", "vault", "clones", "beside")
# These say where one vault's content goes, so a private vault does not take them from the shared one beside it.
OF_ONE_VAULT = ("vault", "clones", "beside", "engine", "sync.", "qmd.", "postgres.")


def describe(name: str) -> Setting:
    if name not in SETTINGS:
        from memskill import messages

        advice = messages.meant(name, SETTINGS) or "`memskill config` lists them."
        raise UsageError(f"There is no setting {name!r}. {advice}")
    return SETTINGS[name]


def parse(name: str, text: str) -> str | int | bool:
    """The value that a setting's text stands for."""
    setting = describe(name)
    if isinstance(setting.default, bool):
        if text.lower() not in _BOOLEANS:
            raise UsageError(f"{name} is true or false, not {text!r}.")
        return _BOOLEANS[text.lower()]
    if isinstance(setting.default, int):
        if not (text.isascii() and text.isdigit() and len(text) < 19 and int(text)):
            raise UsageError(f"{name} is a whole number above 0, not {text!r}.")
        return int(text)
    if setting.choices and text not in setting.choices:
        raise UsageError(f"{name} is {' or '.join(setting.choices)}, not {text!r}.")
    if name.startswith("extract."):
        try:
            re.compile(text)
        except re.error as error:
            raise UsageError(f"{name} is a regular expression, and this is none: {error}.") from None
    if setting.form and text.lower() in _BOOLEANS and setting.default == OFF:
        text = "on" if _BOOLEANS[text.lower()] else OFF
    if name == "reflect.command" and text.lower() in _BOOLEANS:
        text = "client" if _BOOLEANS[text.lower()] else OFF
    if not setting.allows(text):
        raise UsageError(f"That is no value for {name}. It takes: {setting.help}.")
    return text


def _meant(name: str) -> set[str]:
    """The settings that a name stands for, or is a slip for."""
    from difflib import get_close_matches

    return {name} if name in SETTINGS else set(get_close_matches(name.casefold().strip(), SETTINGS, 1, 0.7))


def _stored(path: str) -> dict[str, Any]:
    try:
        return {**files.from_json(files.read(path))}
    except (ValueError, TypeError, RecursionError) as error:
        raise FormatError(f"{path} is not a valid JSON object ({error}). Mend it or delete it.") from error


class Settings:
    """One vault's settings over the user-wide ones over the defaults. A private vault has its shared one's too."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._paths = {"vault": place.settings_file, "user": files.user_settings()}
        self.problems: list[Problem] = []
        self.unknown: set[str] = set()  # the settings that the user may have given another value
        self._values = {level: self._read(path) for level, path in self._paths.items()}

    def _read(self, path: str) -> dict[str, Any]:
        """A value that was typed by hand counts as it would for `config`. One that makes no sense is reported."""
        try:
            values = _stored(path)
        except OSError as error:
            return self._unreadable(path, 1, f"this cannot be read ({error.strerror})")
        except FormatError as error:
            return self._unreadable(path, getattr(error.__cause__, "lineno", 1), "this is not a valid JSON object")
        for name, value in list(values.items()):
            try:
                if name not in SETTINGS and name not in _BOOKKEEPING:
                    describe(name)
                elif name == "exclude" and isinstance(value, list):
                    values[name] = ",".join(map(str, value))
                elif name in SETTINGS and value is not None and not SETTINGS[name].allows(value):
                    values[name] = parse(name, str(value).strip().lower().removesuffix(".0"))
                elif name == "extract.ignore" and value:
                    parse(name, value)
            except UsageError as error:
                self.problems.append(Problem(path=path, line=1, message=f"{name} is not used. {error}"))
                self.unknown |= (meant := _meant(name))
                values |= {each: _SAFEST[each] for each in (_LIMITS.get(n, n) for n in meant) if each in _SAFEST}
        if isinstance(beside := values.get("beside"), str) and self._place.kind == "private" and path == self.path:
            shared = self._read(os.path.join(os.path.dirname(path), os.path.basename(beside)))
            return {name: value for name, value in shared.items() if not name.startswith(OF_ONE_VAULT)} | values
        return values

    def _unreadable(self, path: str, line: int, why: str) -> dict[str, Any]:
        self.problems.append(Problem(path=path, line=line, message=f"{why}, {_SAFE_MEANWHILE}; mend it or delete it"))
        self.unknown |= {name for name, each in SETTINGS.items() if path != self.path or not each.user_wide}
        return dict(_SAFEST)

    @property
    def path(self) -> str:
        return self._paths["vault"]

    def level(self, name: str, *, below: str = "") -> str:
        """Where a setting's value comes from: `vault`, `user` or `default`."""
        setting = SETTINGS[name]
        for level in ("user",) if below == "vault" else () if below else ("vault", "user"):
            if setting.allows(self._values[level].get(name)):
                return level
        return "default"

    def get(self, name: str, *, below: str = "") -> Any:
        level = self.level(name, below=below)
        return SETTINGS[name].default if level == "default" else self._values[level][name]

    @property
    def mounts(self) -> list[str]:
        listed = (values.get("mounts") for values in self._values.values())
        return list(dict.fromkeys(str(path) for paths in listed if isinstance(paths, list) for path in paths))

    def stored(self, name: str, level: str) -> Any:
        return self._values[level].get(name)

    @property
    def initialised(self) -> bool:
        """Whether this user ran `init` for this vault, and not for another that once stood at its path."""
        known = self._values["vault"].get("vault")
        is_here = self._clone in ("", *self._values["vault"].get("clones", ()))
        return known is not None and is_here and files.read_layout(self._place.root).id in (known, "")

    @property
    def _clone(self) -> str:
        """A project's clones have the same settings, but the user trusts each by itself."""
        is_common = self._place.kind == "project" and os.path.basename(self.path) != f"{self._place.name}.json"
        return places.later_clone(self._place.root) if is_common else ""

    def trust(self, vault_id: str) -> None:
        clones = sorted({*self._values["vault"].get("clones", ()), self._clone} - {""})
        self.put("vault", {"vault": vault_id, "clones": clones or None})

    @property
    def trusted(self) -> bool:
        return self._place.kind != "project" or self.initialised

    def put(self, level: str, values: dict[str, Any]) -> None:
        """Store values; None removes one. A file that the user broke by hand is left for them to mend."""
        path = self._paths[level]
        try:
            current = _stored(path)
        except OSError as error:
            raise files.unwritable_state(error) from error
        wanted = {name: value for name, value in (current | values).items() if value is not None}
        if wanted != current:
            files.write_state(path, wanted)
        self._values[level] = self._read(path)


_LONGEST = 40
# A list asks for every row, and a server lives long enough for the name to change.
_FRESH_SECONDS = 2
_own: dict[str, tuple[float, str]] = {}


def byline(entry: Entry) -> str:
    """`by NAME`, unless the entry is this user's or names nobody."""
    if not entry.author or not os.path.isabs(entry.vault):
        return ""
    if time.monotonic() > _own.get(entry.vault, (0.0, ""))[0]:
        _own[entry.vault] = time.monotonic() + _FRESH_SECONDS, Settings(places.saved_at(entry.vault)).get("author")
    return "" if entry.author == _own[entry.vault][1] else f"by {' '.join(entry.author.split())[:_LONGEST]}"
