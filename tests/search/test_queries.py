"""Any string is a query, and the index keeps itself fresh."""

import os
import sqlite3

import pytest
from support import titles, write

from memskill import Vault
from memskill.text import terms

NOTES = {
    "pnpm": "We install with pnpm.",
    "cpp": "The engine is written in C++.",
    "csharp": "The launcher is written in C#.",
    "lease": "Push with --force-with-lease.",
    "force": "Brute force is too slow for a lease.",
    "path": "Settings load in src/app.py first.",
    "camel": "Call getUserName before rendering.",
    "snake": "MAX_RETRY_COUNT is five.",
    "accents": "The café menu has crème brûlée.",
    "chinese": "数据库连接池的大小设置为二十。",
    "japanese": "本番環境へのデプロイは金曜日に禁止です。",
    "korean": "데이터베이스는 매일 백업합니다.",
    "russian": "Сервер перезапускается ночью.",
    "hyphen": "A multi-agent run needs two keys.",
    "having": "Filter groups after aggregating.",
}


@pytest.fixture
def notes(project):
    for name, text in NOTES.items():
        write(project / f"{name}.md", f"# {'HAVING' if name == 'having' else 'N'}\n\n{text}\n")
    return Vault.init(project, adopt=True, model=False)


def paths(hits):
    return [hit.entry.path.removesuffix(".md") for hit in hits]


def test_ordinary_queries_find_their_note_first(notes):
    expected = {
        "why do we use pnpm": "pnpm",
        "installing": "pnpm",
        "--force-with-lease": "lease",
        "src/app.py": "path",
        "app.py": "path",
        "user": "camel",
        "getusername": "camel",
        "retry count": "snake",
        "cafe creme": "accents",
        "CAFE\u0301": "accents",
        "数据库": "chinese",
        "连接": "chinese",
        "池": "chinese",
        "데이터베이스": "korean",
        "сервер": "russian",
        "multi-agent": "hyphen",
        "having": "having",
    }
    assert {query: paths(notes.search(query))[0] for query in expected} == expected
    assert (paths(notes.search("C++")), paths(notes.search("c#"))) == (["cpp"], ["csharp"])


def test_chinese_and_japanese_questions_are_recalled(notes):
    assert paths(notes.recall("数据库连接池应该设置多大？").hits) == ["chinese"]
    assert paths(notes.recall("金曜日にデプロイしてもいいですか").hits) == ["japanese"]


def test_no_string_is_an_error(notes):
    for query in [
        "",
        " ",
        '"',
        "'",
        "AND",
        "NEAR(",
        "a OR",
        "*",
        "don't",
        "\0",
        "\ud800",
        "🔧",
        "%",
        "\\",
        "x" * 100_000,
    ]:
        assert notes.search(query) == []
        assert notes.recall(query).abstained


def test_paths_come_back_as_they_are_on_disk(project):
    names = ["my_file.md", "my-file.md", "🔧 tools.md", 'odd "name".md']
    for name in names:
        write(project / name, "zebra\n")
    vault = Vault.init(project, adopt=True, model=False)
    assert sorted(hit.entry.path for hit in vault.search("zebra")) == sorted(names)
    vault.forget(next(entry.id for entry in vault.entries() if '"' in entry.path))
    vault.undo()
    assert len({entry.id for entry in vault.entries()}) == 4


def test_an_edit_that_keeps_size_and_time_is_seen(vault):
    path = vault.path / "memory/a.md"
    write(path, "zebra\n")
    assert len(vault.search("zebra")) == 1
    before = path.stat()
    write(path, "tiger\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (len(vault.search("zebra")), len(vault.search("tiger"))) == (0, 1)
    path.unlink()
    assert vault.entries() == []


def garbage(path):
    path.write_bytes(b"garbage" * 1000)


def torn(path):
    data = path.read_bytes()
    path.write_bytes(data[:8192] + b"\xaa" * (len(data) - 8192))


def with_sql(statement):
    def damage(path):
        db = sqlite3.connect(path, isolation_level=None)
        db.execute(statement)
        db.close()

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        os.unlink,
        garbage,
        torn,
        with_sql("DROP TABLE postings"),
        with_sql("UPDATE contents SET data = '{'"),
        with_sql("UPDATE contents SET data = '[]'"),
        with_sql("UPDATE postings SET data = x'01'"),
        with_sql("UPDATE noted SET value = '{'"),
        with_sql("DELETE FROM totals"),
        with_sql("PRAGMA user_version = 999"),
    ],
)
def test_a_missing_or_corrupt_index_rebuilds_itself(vault, home, damage):
    vault.remember("Tulips want cold winters")
    vault.close()
    damage(next(home.glob("memskill/cache/index/*.sqlite")))
    assert titles(vault.search("tulips")) == ["Tulips want cold winters"]


@pytest.mark.parametrize("fault", [ValueError, TypeError, IndexError])
def test_a_fault_in_a_read_is_not_taken_for_damage(vault, fault):
    vault.remember("Tulips want cold winters")
    shelf, generations = vault._access.library().shelves[0], []

    def read(index):
        generations.append(index.generation)
        raise fault

    with pytest.raises(fault):
        shelf.read(read)
    assert generations == [shelf.read(lambda index: index.generation)]


def test_an_interrupted_rebuild_resumes(notes, home):
    def interrupt(what, done, total):
        if done == total // 2:
            raise KeyboardInterrupt

    notes._access.progress = interrupt
    with pytest.raises(KeyboardInterrupt):
        notes.reindex(rebuild=True)
    assert len(Vault.open(notes.path).entries()) == len(NOTES)


def test_an_index_that_was_kept_up_ranks_as_a_fresh_one(example):
    entry = example.remember("Cache the pnpm store in CI").entry
    example.edit(entry.id, text="Cache the lockfile")
    example.forget(example.entries()[-1].id)
    kept_up = example.search("cache the lockfile in CI with pnpm")
    example.reindex(rebuild=True)
    assert example.search("cache the lockfile in CI with pnpm") == kept_up


def test_skipping_words_that_cannot_match_misses_no_term():
    text = "happy ties hoping sensibility sizing relational agency ecology skies dying possibly foo's-bar naïve "
    text += "getUserNames src/app.py --force C++ 数据库 organization sensitivity " + " ".join(sorted(terms.COMMON))
    for term in terms.entry_terms(text):
        assert terms.held(text, [term, "absent"]) == {term}
    for at, term in enumerate(terms.sequence(text)):
        assert terms.sequence(text, [term])[at] == term


@pytest.mark.parametrize(
    ("piece", "expected"),
    [
        ("(deploy).", ["deploy"]),
        ("`.env`,", [".env"]),
        ("...then", ["then"]),
        ("[--force]", ["--force"]),
        ("---force", ["force"]),
        ("-1", ["1"]),
        ("C++?", ["C++"]),
        ("std::vector:", ["std::vector"]),
        ("Dana's", ["Dana"]),
    ],
)
def test_a_piece_has_the_same_words_alone_and_in_a_sentence(piece, expected):
    assert terms.words(piece) == expected
    assert terms.words(f"see {piece} here") == ["see", *expected, "here"]
