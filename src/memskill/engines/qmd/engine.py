"""QMD picks among the files of its collections. The default engine picks the entries in them, and searches the rest.

QMD's hits are whole files, and its scores are mostly ranks, so they cannot tell recall when to stay silent.
"""

from __future__ import annotations

import json
import os
import time

from memskill import ids
from memskill.engines.qmd import collections, program
from memskill.errors import BusyError, EngineError, ReadOnlyError
from memskill.formats.memory_file import MemoryFile
from memskill.results import KEYWORDS_ONLY, Notice, Why
from memskill.search.engine import NEVER, Match
from memskill.search.indexing.index import ID
from memskill.storage import files
from memskill.text.terms import keywords, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from memskill.search.engine import Host, Query
    from memskill.search.indexing.index import Index
    from memskill.search.indexing.indexer import Progress

_SECONDS, _MODEL_SECONDS, _SET_UP_SECONDS = 10.0, 30.0, 1800.0
_SPARE_SECONDS = 0.7  # of a hook's time, for the default engine to stand in
_MOST_FILES = 20  # QMD looks no further for any one word
_MOST_WORDS = 12
_RERANKED = 0.5  # the lower end of what mem-skill calls moderately relevant
_COVERED = tuple(f"{folder}/" for folder in collections.FOLDERS.values())
_NO_MODELS = Notice(
    code="qmd-keywords",
    message="QMD works by keywords. For its models (2 GB), run `qmd pull`, then `memskill reindex`.",
)
_BY_QMD = Why(verdict="passes the floor by QMD's reranker")


def _until(seconds: float, query: Query | None = None) -> float:
    return min(time.monotonic() + seconds, (query.deadline if query else NEVER) - _SPARE_SECONDS)


class QmdEngine:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._collections = collections.chosen(host.place, host.settings)
        self._state = host.state("qmd.json")

    def sync(self, index: Index, query: Query | None, progress: Progress | None) -> list[Notice]:
        if query:
            self._update(index, _until(_SECONDS, query))
            notices = self._host.default.sync(index, query, progress)
            return [each for each in notices if each.code != KEYWORDS_ONLY or not program.has_models()]
        until = _until(_SET_UP_SECONDS)
        # A stuck QMD shows here, long before the limit of the work that may rightly take minutes.
        program.run("--version", until=_until(_SECONDS))
        self._update(index, until, register=True)
        notices = self._embed(until) if program.has_models() else [_NO_MODELS]
        return notices + self._host.default.sync(index, None, progress)

    def written(self, index: Index) -> list[Notice]:
        has_changed = self._update(index, _until(_SECONDS))
        return self._embed(_until(_MODEL_SECONDS)) if has_changed and program.has_models() else []

    def _update(self, index: Index, until: float, *, register: bool = False) -> bool:
        """Have QMD read the files again if they changed, and say whether they had."""
        held = ids.checksum(repr(sorted(pair for pair in index.blobs().items() if pair[0].startswith(_COVERED))))
        if not register and files.read_state(self._state) == {"files": held, "registry": self._registry()}:
            return False
        busy = "Another memskill process is updating QMD. Try again."
        try:
            # Two updates at once crash QMD.
            with files.Lock(os.path.join(program.folder(), "lock"), until - time.monotonic(), busy):
                known = files.read_state(self._state)
                for each in self._collections if register or known.get("registry") != self._registry() else ():
                    if register:
                        collections.register(each, until)
                    elif collections.registered_mask(each, until) != each.mask:
                        raise EngineError(f"QMD's collection {each.name} is not set up. Run `memskill reindex`.")
                if has_changed := register or known.get("files") != held:
                    program.run("update", until=until)
                files.write_state(self._state, {"files": held, "registry": self._registry()}, sync=False)
        except (BusyError, ReadOnlyError) as error:
            raise EngineError(str(error)) from None
        return has_changed

    def _registry(self) -> str:
        """While this stays the same, the collections are still ours."""
        return ids.checksum(repr((self._collections, files.read(program.registry()))))

    def _embed(self, until: float) -> list[Notice]:
        try:
            for each in self._collections:
                program.run("embed", "-c", each.name, until=until)
        except EngineError as error:
            return [Notice(code="backlog", message=f"QMD has not embedded every entry. {error}")]
        return []

    def _ask(self, query: Query) -> list[dict[str, Any]]:
        """QMD wants every word of a line to match, so each word also gets a line. Its own syntax is left out."""
        said = [word.strip("-") for word in keywords(query.text, _MOST_WORDS) or words(query.text)[:_MOST_WORDS]]
        if not (said := list(filter(None, said))):
            return []
        lines = [f"lex: {each}" for each in dict.fromkeys([" ".join(said), *said])]
        # A hook has no time to load QMD's models.
        if with_models := query.deadline == NEVER and program.has_models():
            lines.append(f"vec: {' '.join(word.strip('-') for word in words(query.text[:2000]))}")
        options = [f"--collection={each.name}" for each in self._collections]
        options += ["--explain"] if with_models else ["--no-rerank"]
        until = _until(_MODEL_SECONDS if with_models else _SECONDS, query)
        output = program.run(
            "query", "\n".join(lines), "--json", "--full-path", f"-n{_MOST_FILES}", *options, until=until
        )
        try:
            return [hit | {"path": self._path(hit["file"])} for hit in json.loads(output)]
        except (ValueError, TypeError, KeyError):
            raise EngineError("QMD's answer cannot be read. memskill is tested with QMD 2.8.3.") from None

    def _path(self, file: str) -> str:
        return os.path.relpath(os.path.join(program.folder(), file), self._host.root).replace(os.sep, "/")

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
