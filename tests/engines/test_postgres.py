"""The `postgres` engine against a real PostgreSQL with pgvector."""

import os
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import postgres_server
import pytest
from servers import Caller, as_process, eventually
from support import as_user, ask, ask_as_user, at_terminal, git, read, run, titles, unavailable, write

from memskill import Vault
from memskill.engines.contract import Contract
from memskill.engines.postgres import branch, store, vectors
from memskill.engines.postgres.engine import URL
from memskill.search import filters
from memskill.search.probes import PROBES
from memskill.search.vectors import VectorCache
from memskill.storage import repository

# Each question shares no word with its answer, so only a vector can find it.
CATS = ("Kittens must be fed twice daily", "how often should a young cat eat")
CARS = ("Change the automobile's tyres before winter", "swap car wheels when snow is coming")
TEA = ("Brew oolong for three minutes", "how long to steep tea")


@pytest.fixture(scope="module")
def server():
    if not postgres_server.is_installed():
        unavailable(postgres_server.MISSING)
    with postgres_server.running() as server:
        yield server


class Database:
    def __init__(self, server):
        self.server, self.name = server, server.database()
        self.url = server.url(self.name)

    @property
    def schemas(self):
        return self.server.run("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'memskill%'", self.url)

    def run(self, statement):
        ((schema,),) = self.schemas
        return self.server.run(statement.format(schema), self.url)

    @property
    def entries(self):
        return {entry for (entry,) in self.run("SELECT entry FROM {}.vectors")}


@pytest.fixture(autouse=True)
def database(server, models, monkeypatch):
    made = Database(server)
    monkeypatch.setenv(URL, made.url)
    return made


@pytest.fixture
def embedded(monkeypatch):
    """The texts that any clone asks to have embedded. They share one home here, so its cache would hide repeats."""
    texts, get = [], VectorCache.get

    def spy(cache, asked):
        texts.extend(text for text in asked if text not in PROBES)
        return get(cache, asked)

    monkeypatch.setattr(VectorCache, "get", spy)
    return texts


def opened(folder):
    """Set up as a teammate does it, with the engine chosen before anything is embedded."""
    vault = Vault.init(folder, policy="auto", model=False)
    for name, value in (("engine", "postgres"), ("model", "default")):
        vault.setup.configure(name, value)
    return vault


class Team:
    def __init__(self, folder):
        self.folder = folder
        git(folder, "init", "-q", "--bare", "-b", "main", "origin.git")

    def clone(self, name):
        git(self.folder, "clone", "-q", "origin.git", name)
        return opened(self.folder / name / ".memory")

    def push(self, vault, *options):
        git(vault.path, "add", ".")
        git(vault.path, "commit", "-qm", "Memory", *options)
        git(vault.path, "push", "-q", "--force", "origin", "HEAD:main")


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


def save(vault, fact):
    return vault.remember(fact[0], category="home").entry.id


def search(vault, query, namespace=None):
    return vault._search(query, filters.make(None, None, None, namespace, None), 10, False)


def finds(vault, fact):
    """Searches embed a little at a time, so this asks until they have caught up."""
    found = next(f for f in (search(vault, fact[1]) for _ in range(20)) if "backlog" not in codes(f))
    assert not found.warnings
    return fact[0] in titles(found.hits)


def codes(found):
    return [notice.code for notice in found.warnings]


class TestContract(Contract):
    engine = "postgres"
    model = True


def test_it_scores_as_the_default_engine_does(example, database):
    default = Vault.init(example.path)
    queries = [*(entry.title for entry in default.entries()), "which tool installs the dependencies?", TEA[1]]
    expected = [default.search(query) for query in queries]
    vault = opened(example.path)
    vault.reindex()
    assert database.entries == {entry.id for entry in vault.entries()}
    assert not list(
        vault._access.shelf(vault._access.place).read(lambda index: index.db.execute("SELECT * FROM vectors"))
    )
    for query, hits in zip(queries, expected, strict=True):
        found = vault.search(query)
        assert [(hit.entry.id, hit.relevant) for hit in found] == [(hit.entry.id, hit.relevant) for hit in hits]
        assert [hit.score for hit in found] == pytest.approx([hit.score for hit in hits], abs=1e-3)
    assert ask("status")["model"]["backlog"] == 0


def test_an_entry_is_embedded_once_for_the_team_and_unshared_ones_stay_local(team, database, embedded):
    first = team.clone("first")
    cats = save(first, CATS)
    team.push(first)
    assert finds(first, CATS)
    second = team.clone("second")
    second.reindex()
    assert finds(second, CATS)
    # In the same file, and committed to a branch that is not the shared one.
    cars = save(second, CARS)
    git(second.path, "commit", "-qam", "Cars")
    git(second.path, "push", "-q", "origin", "HEAD:feature")
    assert (finds(second, CARS), finds(second, CATS), finds(first, CARS)) == (True, True, False)
    assert (embedded, database.entries) == ([CATS[0], CARS[0]], {cats})
    second.move(cats, category="pets")
    team.push(second)
    assert finds(second, CARS)
    assert database.entries == {cats, cars}
    embedded.clear()
    git(first.path, "pull", "-q")
    assert (finds(first, CARS), finds(first, CATS), embedded) == (True, True, [])


def test_a_clone_that_lags_never_moves_it_back_and_still_finds_what_it_has(team, database, monkeypatch):
    leader = team.clone("leader")
    cats, cars = save(leader, CATS), save(leader, CARS)
    # The older commit has the later time, as from a machine whose clock is wrong.
    with monkeypatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", "2099-01-01T00:00:00Z")
        team.push(leader)
    lagging = team.clone("lagging")
    leader.forget(cars)
    leader.edit(cats, text=TEA[0])
    team.push(leader)
    leader.reindex()
    state = database.run("SELECT * FROM {0}.head, {0}.vectors")
    lagging.reindex()
    assert (finds(lagging, CATS), finds(lagging, CARS), finds(lagging, TEA)) == (True, True, False)
    assert (database.entries, database.run("SELECT * FROM {0}.head, {0}.vectors")) == ({cats}, state)
    assert (finds(leader, TEA), finds(leader, CATS)) == (True, False)


def test_it_follows_a_rewritten_history_and_not_back_again(team, database, monkeypatch):
    vault = team.clone("vault")
    cats, cars = save(vault, CATS), save(vault, CARS)
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-01-01T00:00:00Z")
    team.push(vault)
    vault.reindex()
    old = team.clone("old")
    save(old, TEA)
    team.push(old)
    vault.forget(cars)
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-01-02T00:00:00Z")
    team.push(vault, "--amend")
    for each in (vault, old):
        each.reindex()
        assert database.entries == {cats}


def test_clones_that_start_at_once_share_the_work(team, database, embedded):
    first = team.clone("first")
    for number in range(12):
        write(
            first.path / f"memory/{number}.md", f"---\nname: Shelf {number} holds jam\n---\nShelf {number} holds jam\n"
        )
    team.push(first)
    clones = [first, team.clone("second"), team.clone("third")]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda vault: vault.setup.catch_up(), clones)) == [(12, [])] * 3
    assert len(database.entries) == len(embedded) == 12


def test_a_narrow_filter_finds_what_the_graph_does_not_reach(project, monkeypatch):
    monkeypatch.setattr(vectors, "_WIDEST", 10)
    for number in range(15):
        write(project / f"memory/{number}.md", f"---\nmemskill:\n  namespace: u:many\n---\nA young cat eats {number}\n")
    vault = opened(project)
    vault.remember(CATS[0], namespace="u:one")
    vault.reindex()
    assert titles(search(vault, CATS[1], "u:one").hits) == [CATS[0]]


def test_when_the_database_is_down_search_falls_back_says_so_and_recovers(project, server, embedded):
    vault = opened(project)
    save(vault, CATS)
    assert finds(vault, CATS)
    server.stop()
    try:
        save(vault, CARS)
        found = search(vault, "kittens fed daily")
        assert (titles(found.hits), codes(found)) == ([CATS[0]], ["engine-fallback"])
        assert "cannot be reached" in run("search", "kittens").stderr
        assert "Nothing was embedded" in vault.setup.catch_up()[1][0].message
        assert embedded == [CATS[0]]
    finally:
        server.start()
    assert finds(vault, CARS)
    server.stop()
    server.start()
    assert finds(vault, CATS)


def test_a_database_that_hangs_is_given_up(project, database, monkeypatch):
    vault = opened(project)
    save(vault, CATS)
    assert finds(vault, CATS)
    monkeypatch.setattr(store, "_SEARCH_SECONDS", 0.3)
    ((backend,),) = database.server.run(f"SELECT pid FROM pg_stat_activity WHERE datname = '{database.name}'")
    os.kill(backend, signal.SIGSTOP)
    try:
        assert "gave no answer" in search(vault, "kittens").warnings[0].message
    finally:
        os.kill(backend, signal.SIGCONT)


def test_a_role_that_only_reads_searches_all_the_same(team, database, monkeypatch):
    vault = team.clone("vault")
    cats = save(vault, CATS)
    team.push(vault)
    database.server.run("CREATE ROLE reader LOGIN IN ROLE pg_read_all_data")
    reader = database.server.url(database.name, "reader")
    monkeypatch.setenv(URL, reader)
    assert "CREATE EXTENSION vector" in search(vault, "kittens").warnings[0].message
    monkeypatch.setenv(URL, database.url)
    vault.reindex()
    monkeypatch.setenv(URL, reader)
    save(vault, CARS)
    team.push(vault)
    assert (finds(vault, CATS), finds(vault, CARS), database.entries) == (True, True, {cats})


def test_the_url_is_the_users_and_is_never_shown(project, database, monkeypatch):
    vault = opened(project)
    save(vault, CATS)
    monkeypatch.delenv(URL)
    config = project / ".mem-skill.config.json"
    write(config, read(config).replace("{", f'{{"postgres.url": "{database.url}", ', 1))
    assert "It has no database" in search(vault, "kittens").warnings[0].message
    assert "hunter2" not in at_terminal("config", "postgres.url", f"{database.url}&password=hunter2")
    vault.close()
    assert finds(vault, CATS)
    monkeypatch.setenv(URL, "postgresql://me:hunter2@[broken")
    assert search(vault, "kittens").warnings[0].message.endswith("postgresql://USER@HOST:PORT/DATABASE.")


def test_a_choice_for_all_vaults_sends_nothing_of_the_personal_one(project, database):
    cats = save(opened(project), CATS)
    as_user("config", "engine", "postgres", "--user")
    both = Vault.open(project, personal=True)
    both.remember(TEA[0], type="user")
    assert (finds(both, TEA), finds(both, CATS), database.entries) == (True, True, {cats})


def test_a_synced_vault_shares_what_the_remote_has_and_never_what_it_had(team, database, embedded):
    first, second, follower = (opened(team.folder / name) for name in ("first", "second", "follower"))
    cats = save(first, CATS)
    for vault in (first, second, first):
        vault.sharing.sync(str(team.folder / "origin.git"))
    follower.sharing.sync(str(team.folder / "origin.git"), send=False)
    cars = save(second, CARS)
    save(follower, TEA)
    assert [finds(vault, CATS) for vault in (follower, first, second)] == [True] * 3
    assert (finds(second, CARS), finds(follower, TEA), embedded.count(CATS[0])) == (True, True, 1)
    assert database.entries == {cats}
    first.forget(cats)
    for vault in (first, second):
        vault.sharing.sync()
    # The one that is furthest ahead, and then two that lag.
    for vault in (second, first, follower):
        vault.reindex()
        assert database.entries == {cars}
    assert finds(follower, CATS)
    first.sharing.sync()
    assert len({branch.find(each._access.place, each._access.settings, "").tip for each in (first, second)}) == 1
    at_terminal("forget", "--purge", cars, "--vault", first.path, typed="y\n")
    first.sharing.sync()
    first.reindex()
    assert database.entries == set()


def test_a_remote_has_one_name_however_it_is_reached():
    urls = (
        "git@example.com:team/memory.git",
        "https://ci@example.com/team/memory/",
        "ssh://example.com:22/team/memory",
    )
    assert {repository.split_url(url)[::2] for url in urls} == {("example.com", "team/memory")}


def test_two_replicas_on_one_database(team, database, home, monkeypatch):
    """Two machines: each has its own state, caches and clone. They share a remote, a database and a file of tokens."""
    tokens, homes = team.folder / "tokens.json", {}
    for name in ("writer", "replica"):
        homes[name] = {"MEMSKILL_HOME": str(home / name)}
        monkeypatch.setenv("MEMSKILL_HOME", str(home / name))
        opened(team.folder / name).sharing.sync(str(team.folder / "origin.git"))
    secret = ask_as_user("token", "create", "ci", "--write", "--tokens", tokens, cwd=team.folder / "replica")["secret"]

    def serving(name, *options):
        return as_process("--sync", "0.3", "--tokens", tokens, *options, cwd=team.folder / name, env=homes[name])

    with serving("writer") as url:
        writer = Caller(url, secret)
        cats = writer.save(CATS[0])
        eventually(lambda: database.schemas and database.entries == {cats})
        with serving("replica", "--read-only") as other:
            replica = Caller(other, secret)
            eventually(lambda: cats in replica("search", query=CATS[1]))
            assert "read-only" in replica("remember", text=TEA[0], fails=True)
            assert replica.health().json() == {"status": "ok", "warnings": []}
            writer("revise", action="forget", id=cats)
            eventually(lambda: cats not in replica("search") and not database.entries)
    with closing(sqlite3.connect(next((home / "replica/cache/vectors").glob("*.sqlite")))) as cache:
        assert cache.execute("SELECT count(*) FROM vectors").fetchone() == (len(PROBES),)
