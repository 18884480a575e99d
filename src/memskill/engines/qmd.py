"""The engine that searches with QMD.

QMD picks among the files of its collections. The default engine picks the entries in them, and searches the rest.
QMD's hits are whole files, and its scores are mostly ranks, so they cannot tell recall when to stay silent.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

from memskill import ids, kinds
from memskill.entry import Value
from memskill.errors import BusyError, EngineError, ReadOnlyError, UsageError
from memskill.formats.memory_file import MemoryFile
from memskill.results import KEYWORDS_ONLY, Notice, Why
from memskill.search.engine import NEVER, Match
from memskill.search.index import ID
from memskill.storage import files, user_folders
from memskill.text.terms import keywords, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memskill.search.engine import Host, Query
    from memskill.search.index import Index
    from memskill.search.indexer import Progress
    from memskill.storage.places import Place
    from memskill.storage.settings import Settings

_SECONDS, _MODEL_SECONDS, _SET_UP_SECONDS = 10.0, 30.0, 1800.0
_SPARE_SECONDS = 0.7  # of a hook's time, for the default engine to stand in
_MOST_FILES = 20  # QMD looks no further for any one word
_MOST_WORDS = 12
_RERANKED = 0.5  # the lower end of what mem-skill calls moderately relevant
_NO_MODELS = Notice(
    code="qmd-keywords",
    message="QMD works by keywords. For its models (2 GB), run `qmd pull`, then `memskill reindex`.",
)
_BY_QMD = Why(verdict="passes the floor by QMD's reranker")
# With no version, npm gives an older Node.js the last release that did not ask for a newer one, and that needs Bun.
PACKAGE = "@tobilu/qmd@2"
_OLDEST_NODE = 22
MISSING = f"QMD is not on the PATH. It needs Node.js {_OLDEST_NODE} or later: npm install -g {PACKAGE}"
_INSTALL_SECONDS = 1800
FOLDERS = {"knowledge": kinds.KNOWLEDGE, "experience": kinds.EXPERIENCE}
_ABOUT = {"knowledge": "Lessons and procedures, by category", "experience": "Pitfalls and fixes, by skill"}
_COVERED = tuple(f"{folder}/" for folder in FOLDERS.values())


def _until(seconds: float, query: Query | None = None) -> float:
    return min(time.monotonic() + seconds, (query.deadline if query else NEVER) - _SPARE_SECONDS)


class QmdEngine:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._collections = chosen(host.place, host.settings)
        self._state = host.state("qmd.json")

    def sync(self, index: Index, query: Query | None, progress: Progress | None) -> list[Notice]:
        if query:
            self._update(index, _until(_SECONDS, query))
            notices = self._host.default.sync(index, query, progress)
            return [each for each in notices if each.code != KEYWORDS_ONLY or not has_models()]
        until = _until(_SET_UP_SECONDS)
        # A stuck QMD shows here, long before the limit of the work that may rightly take minutes.
        run("--version", until=_until(_SECONDS))
        self._update(index, until, register=True)
        notices = self._embed(until) if has_models() else [_NO_MODELS]
        return notices + self._host.default.sync(index, None, progress)

    def written(self, index: Index) -> list[Notice]:
        has_changed = self._update(index, _until(_SECONDS))
        return self._embed(_until(_MODEL_SECONDS)) if has_changed and has_models() else []

    def _update(self, index: Index, until: float, *, register: bool = False) -> bool:
        """Have QMD read the files again if they changed, and say whether they had."""
        contents = ids.checksum(repr(sorted(pair for pair in index.blobs().items() if pair[0].startswith(_COVERED))))
        if not register and files.read_state(self._state) == {"files": contents, "registry": self._registry()}:
            return False
        busy = "Another memskill process is updating QMD. Try again."
        try:
            # Two updates at once crash QMD.
            with files.Lock(os.path.join(folder(), "lock"), until - time.monotonic(), busy):
                known = files.read_state(self._state)
                if register:
                    for each in self._collections:
                        _register(each, until)
                elif known.get("registry") != self._registry():
                    for each in self._collections:
                        if registered_mask(each, until) != each.mask:
                            raise EngineError(f"QMD's collection {each.name} is not set up. Run `memskill reindex`.")
                has_changed = register or known.get("files") != contents
                if has_changed:
                    run("update", until=until)
                files.write_state(self._state, {"files": contents, "registry": self._registry()}, sync=False)
        except (BusyError, ReadOnlyError) as error:
            raise EngineError(str(error)) from None
        return has_changed

    def _registry(self) -> str:
        """While this stays the same, the collections are still ours."""
        return ids.checksum(repr((self._collections, files.read(registry()))))

    def _embed(self, until: float) -> list[Notice]:
        try:
            for each in self._collections:
                run("embed", "-c", each.name, until=until)
        except EngineError as error:
            return [Notice(code="backlog", message=f"QMD has not embedded every entry. {error}")]
        return []

    def _ask(self, query: Query) -> list[dict[str, Any]]:
        """QMD wants every word of a line to match, so each word also gets a line. Its own syntax is left out."""
        asked = [word.strip("-") for word in keywords(query.text, _MOST_WORDS) or words(query.text)[:_MOST_WORDS]]
        asked = list(filter(None, asked))
        if not asked:
            return []
        lines = [f"lex: {each}" for each in dict.fromkeys([" ".join(asked), *asked])]
        # A hook has no time to load QMD's models.
        if with_models := query.deadline == NEVER and has_models():
            lines.append(f"vec: {' '.join(word.strip('-') for word in words(query.text[:2000]))}")
        options = [f"--collection={each.name}" for each in self._collections]
        options += ["--explain"] if with_models else ["--no-rerank"]
        until = _until(_MODEL_SECONDS if with_models else _SECONDS, query)
        output = run("query", "\n".join(lines), "--json", "--full-path", f"-n{_MOST_FILES}", *options, until=until)
        try:
            return [hit | {"path": self._path(hit["file"])} for hit in json.loads(output)]
        except (ValueError, TypeError, KeyError):
            raise EngineError("QMD's answer cannot be read. memskill is tested with QMD 2.8.3.") from None

    def _path(self, file: str) -> str:
        return os.path.relpath(os.path.join(folder(), file), self._host.root).replace(os.sep, "/")

    def _entry_at(self, index: Index, path: str, line: int) -> list[int]:
        try:
            blocks = MemoryFile(path, files.read_plain(os.path.join(self._host.root, path))).blocks
        except OSError:
            return []
        return [doc for block in blocks if block.start < line <= block.end for doc in index.docs(ID, block.id)]

    def candidates(self, index: Index, query: Query) -> list[Match]:
        default, allowed, known = self._host.default, query.allowed or bool, index.blobs()
        hits = [hit for hit in self._ask(query) if hit["path"] in known]
        reranked = {
            doc: score
            for hit in hits
            if (score := hit.get("explain", {}).get("rerankScore", 0.0)) >= _RERANKED
            for doc in self._entry_at(index, hit["path"], hit["line"])
        }
        # A list that QMD cut short may lack all that a filter lets through, so it rules nothing out.
        unpicked = known.keys() - {hit["path"] for hit in hits} if len(hits) < _MOST_FILES else set()
        out = {doc for path in unpicked if path.startswith(_COVERED) for doc in index.docs_in(path)}
        picked = default.candidates(index, query._replace(allowed=lambda doc: doc not in out and allowed(doc)))
        found = {match.doc: match for match in picked}
        # QMD's keywords cannot overrule the local model.
        for match in default.candidates(index, query) if out else ():
            if match.relevant and "meaning" in dict(match.why.parts):
                found.setdefault(match.doc, match)
        for doc, score in reranked.items():
            if allowed(doc) and not (doc in found and found[doc].relevant):
                found[doc] = Match(doc=doc, score=min(score, 1.0), relevant=True, why=_BY_QMD)
        return sorted(found.values(), key=lambda match: -match.score)


def is_installed() -> bool:
    return shutil.which("qmd") is not None


def installer() -> list[str]:
    """The command that would install QMD here, if there is one."""
    tools = ("npm", "bun") if _node_version() >= _OLDEST_NODE else ("bun",)
    return next(([tool, "install", "-g", PACKAGE] for tool in tools if shutil.which(tool)), [])


def _node_version() -> int:
    try:
        done = subprocess.run(["node", "--version"], capture_output=True, timeout=_SECONDS, check=False)
        return int(done.stdout.lstrip(b"v").partition(b".")[0])
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return 0


def install() -> None:
    tool, *arguments = installer()
    with suppress(subprocess.TimeoutExpired):
        subprocess.run([shutil.which(tool) or tool, *arguments], stdout=2, timeout=_INSTALL_SECONDS, check=False)
    if not is_installed():
        raise EngineError(f"{tool} did not put qmd on the PATH. Install it by hand, then run this again.")


def _home(variable: str, default: str) -> str:
    return os.path.join(os.environ.get(variable) or os.path.expanduser(default), "qmd")


def registry() -> str:
    """The file in which QMD lists this machine's collections."""
    return os.path.join(os.environ.get("QMD_CONFIG_DIR") or _home("XDG_CONFIG_HOME", "~/.config"), "index.yml")


def has_models() -> bool:
    """An embedder and a reranker. Without them QMD would start a download, and give no answer meanwhile."""
    try:
        names = os.listdir(os.path.join(_home("XDG_CACHE_HOME", "~/.cache"), "models"))
    except OSError:
        return False
    return all(any(kind in name.lower() and name.endswith(".gguf") for name in names) for kind in ("embed", "rerank"))


def folder() -> str:
    """Where QMD runs. In a project it would take up that project's `.qmd/`, which may come from a clone."""
    files.private_folder(path := os.path.join(user_folders.data(), "qmd"))
    return os.path.realpath(path)


def _command() -> list[str]:
    """On Windows npm installs a batch file, which would cut a query at its newline. So this runs what that runs."""
    program = shutil.which("qmd")
    if program is None:
        raise EngineError(MISSING)
    program = os.path.abspath(program)
    if not program.lower().endswith((".cmd", ".bat")):
        return [program]
    script = re.search(rb'"%~?dp0%?\\([^"]+)" +%\*', files.read(program) or b"")
    if not script or not (node := shutil.which("node")):
        raise EngineError(f"{program} cannot be given a query. Install QMD with npm: npm install -g {PACKAGE}")
    return [node, os.path.join(os.path.dirname(program), *os.fsdecode(script[1]).split("\\"))]


def run(*arguments: str, until: float) -> str:
    """What a command prints. `until` is on the monotonic clock."""
    command = _command()
    seconds, here = until - time.monotonic(), folder()
    if seconds <= 0:
        raise EngineError("There was no time left to ask QMD.")
    with subprocess.Popen(
        [*command, *arguments],
        cwd=here,
        env=os.environ | {"PWD": here, "NO_COLOR": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as child:
        try:
            output, errors = child.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise EngineError(f"`qmd {arguments[0]}` gave no answer in {seconds:.0f} s. Try `qmd status`.") from None
        finally:
            if child.poll() is None:
                _end(child)
    if child.returncode:
        lines = [line.strip() for line in (errors or output).decode(errors="replace").splitlines() if line.strip()]
        why = next((line for line in lines if re.match(r"\w*Error\b", line)), " ".join(lines[:2]))
        raise EngineError(f"`qmd {arguments[0]}` failed: {why[:300].rstrip('.')}.")
    return output.decode(errors="replace")


def _end(child: subprocess.Popen[bytes]) -> None:
    """`qmd` is only a launcher, so its whole group has to go."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    else:
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(child.pid)], capture_output=True, check=False)


class QmdCollection(Value):
    """One of a vault's two. QMD has one registry for the whole machine, so a name may be another project's."""

    role: str  # `knowledge` or `experience`
    name: str
    path: str
    mask: str


def usual_name(place: Place, scope: str, role: str) -> str:
    prefix = re.sub("[^a-z0-9]+", "-", os.path.basename(place.project).lower()).strip("-")
    return f"{prefix}-{role}" if scope == "project" and prefix else f"mem-{role}"


def named(place: Place, role: str, name: str, mask: str) -> QmdCollection:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
        raise UsageError(f"{name!r} cannot name a collection. Use letters, digits and hyphens.")
    if not mask.strip() or not mask.isprintable() or re.search(r"(?:^|[,{])\s*[/~]|\.\.", mask):
        raise UsageError(f"{mask!r} cannot be the mask. Give a pattern within the folder, such as '**/*.md'.")
    return QmdCollection(role=role, name=name, path=os.path.join(place.root, FOLDERS[role]), mask=mask)


def chosen(place: Place, settings: Settings) -> list[QmdCollection]:
    names = {
        role: settings.get(f"qmd.{role}") or usual_name(place, settings.get("qmd.scope"), role) for role in FOLDERS
    }
    return [named(place, role, name, settings.get("qmd.mask")) for role, name in names.items()]


def registered_mask(wanted: QmdCollection, until: float) -> str | None:
    """None if the name is free. One that leads to another folder is never touched."""
    try:
        shown = run("collection", "show", wanted.name, until=until)
    except EngineError as error:
        if "Collection not found" in str(error):
            return None
        raise
    fields = dict(re.findall(r"(?m)^ +(Path|Pattern): +(.*?)\r?$", shown))
    if os.path.realpath(fields.get("Path", "?")) != os.path.realpath(wanted.path):
        raise EngineError(
            f"QMD's collection {wanted.name} belongs to {fields.get('Path', 'another folder')}, and is left alone. "
            f"Choose another name: memskill init --mem-engine=qmd --qmd-{wanted.role}=NAME"
        )
    return str(fields.get("Pattern", ""))


def _register(wanted: QmdCollection, until: float) -> None:
    mask = registered_mask(wanted, until)
    if mask == wanted.mask:
        return
    if mask is not None:
        run("collection", "remove", wanted.name, until=until)
    run("collection", "add", wanted.path, f"--name={wanted.name}", f"--mask={wanted.mask}", until=until)
    run("context", "add", f"qmd://{wanted.name}/", _ABOUT[wanted.role], until=until)
