"""The warnings about files, in a replay of a repository's history.

What a comment or docstring says of a file or definition becomes an entry in the commit that first has it. The entries
are never touched again, and those with a warning are counted after the last commit.
"""

import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks import data
from benchmarks.brief import git
from memskill import Vault

_MOST_COMMITS, _MOST_EACH, _SAMPLE = 200, 500, 60
_SOURCE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|[ch]|cc|cpp|cs|php)$")
_NAMED = r"[ \t]*(?:\w+ )*?(?:(?:def|class|function|func|fn|struct|const|type) (?P<name>\w+)|(?P<set>[A-Z_]{4,}) =)"
_SAID = r"(?P<said>[A-Z`][^\n]{20,}?)"
_FORMS = (
    rf'\A"""{_SAID}(?:"""|\n)',
    rf'(?m)^{_NAMED}[^\n]*:\n[ \t]+"""{_SAID}(?:"""|\n)',
    rf"(?m)^[ \t]*(?:#|///?) {_SAID}\n{_NAMED}",
)


def _statements(project: Path, path: str) -> Iterator[str]:
    file = project / path
    source = file.read_text(encoding="utf-8", errors="replace") if file.is_file() and not file.is_symlink() else ""
    for form in _FORMS:
        for match in re.finditer(form, source):
            name = match.groupdict().get("name") or match.groupdict().get("set")
            yield f"`{name}` in {path}: {match['said']}" if name else f"{path}: {match['said']}"


def _replay(repository: Path, commits: list[str], project: Path) -> tuple[dict[str, str], set[str]]:
    """Return the entries' texts by id, and the ids of those whose file was touched afterwards."""
    git(project.parent, "clone", "-q", "--shared", "--no-checkout", str(repository), str(project))
    # Each tree is committed anew, since a warning looks for its commit among those since the entry was written.
    git(project, "symbolic-ref", "HEAD", "refs/heads/memskill-replay")
    texts, touched, seen, by_path = dict[str, str](), set[str](), set[str](), dict[str, list[str]]()
    with closing(Vault.init(project / ".memory", model=False)) as vault:
        for commit in commits:
            git(project, "read-tree", "-u", "--reset", commit)
            git(project, "commit", "-q", "--allow-empty", "-m", commit)
            paths = git(project, "show", "-z", "--format=", "--name-only", "--no-renames").split("\0")
            touched.update(each for path in paths for each in by_path.get(path, ()))
            found = [(path, text) for path in filter(_SOURCE.search, paths) for text in _statements(project, path)]
            new = [(path, text) for path, text in found if text not in seen]
            seen.update(text for _, text in new)
            for path, text in random.Random(0).sample(new, min(len(new), _MOST_EACH)):
                saved = vault.remember(text, type="fact", files=[path])
                if saved.outcome == "created" and saved.entry:
                    texts[saved.entry.id] = text
                    by_path.setdefault(path, []).append(saved.entry.id)
    return texts, touched


def warnings(scratch: Path, repository: Path, sample_file: Path | None) -> None:
    """A repository that has the labelled commit is replayed up to it, unless a new sample is asked for."""
    labelled = data.own("benchmarks/replay_labels.json")
    repository = repository.resolve()
    if not (repository / ".git").exists():
        sys.exit(f"{repository} is not the root of a git repository. Name one with --repo.")
    end = "" if sample_file else git(repository, "rev-list", "-1", "--ignore-missing", labelled["until"]).strip()
    commits = git(repository, "rev-list", "--first-parent", f"-{_MOST_COMMITS}", end or "HEAD").split()[::-1]
    scratch.mkdir()
    texts, touched = _replay(repository, commits, project := scratch / "project")
    command = [sys.executable, "-m", "memskill", "recheck", "--json"]
    hits = json.loads(subprocess.run(command, cwd=project, capture_output=True, check=True).stdout)["hits"]
    every = ((hit["id"], warning) for hit in hits for warning in reversed(hit["warnings"]))
    fired = {texts[each]: warning for each, warning in every if each in texts and warning["code"].startswith("file-")}
    codes = Counter(warning["code"] for warning in fired.values())
    silent = sorted({texts[each] for each in touched} - fired.keys())
    rows: list[tuple[str, object]] = [
        ("Entries", len(texts)),
        ("whose file was touched later", len(touched)),
        ("with a warning", len(fired)),
        *((f"`{code}`", number) for code, number in codes.most_common()),
        ("that names a commit", sum("commit " in warning["message"] for warning in fired.values())),
    ]
    if end:
        stale = {row["entry"]: row["stale"] for row in labelled["sample"]}
        for name, among in {"warned": fired, "touched and not warned": silent}.items():
            labels = [stale[text] for text in among if text in stale]
            rows.append((f"Model-labelled out of date, of those {name}", f"{sum(labels)} of {len(labels)}"))
    data.table(f"Warnings in a replay of {len(commits)} commits, up to {commits[-1][:7]}", ["", "Count"], rows)
    if sample_file:
        drawn = (random.Random(0).sample(group, min(len(group), _SAMPLE)) for group in (sorted(fired), silent))
        sample = [{"entry": text, "stale": None} for text in sorted(text for group in drawn for text in group)]
        sample_file.write_text(json.dumps({"until": commits[-1], "sample": sample}, indent=1) + "\n", encoding="utf-8")
