"""Each command prints the JSON keys that the table in docs/api.md shows for it."""

import re

from support import ROOT, ask_as_user, git, hook, hook_output

SAVED = "outcome entry change proposal similar"
PROPOSAL = "id reason entry diff base replaces reasons"
TOKEN = "id user scope write created revoked"
# A promise: add to it, and take nothing out. After a colon come the keys of that value, or of each item in it.
PROMISED = {
    **{name: [SAVED] for name in ["remember", "edit", "move", "link", "confirm", "forget", "undo", "inbox approve"]},
    "search": ["hits", "hits: score warnings id title text"],
    "search --explain": ["hits named", "hits: explain"],
    "search --everywhere": ["hits: project"],
    "recall": ["abstained text hits left_out reason misses"],
    "recall chart": ["misses: id title code reason remedy"],
    "recall --start": ["text hits tokens budget misses"],
    "list": ["entries"],
    "show": ["entry linked backlinks before after"],
    "log": ["changes reads"],
    "inbox": [f"proposals: {PROPOSAL}"],
    "inbox approve several": ["saved rejected"],
    "recordnow": ["candidates: number id entry"],
    "import": ["conversations turns entries proposals changes"],
    "sweep": ["files"],
    "project": ["projects archived"],
    "project new": ["outcome change"],
    "project check": ["journals: path status reason"],
    "turn": ["text hits keywords switched cue suggestion"],
    "init": ["vault kind policy entries"],
    "status": [
        "vault kind policy entries problems ignored uncommitted proposals",
        "sync: remote time unsynced edited conflicts error",
    ],
    "token": [f"tokens: {TOKEN}"],
    "token create": ["token secret"],
    "token revoke": ["token"],
    "sync": ["vaults: vault remote name pulled pushed authors change conflicts"],
    "config": ["settings"],
    "mount": ["mounts"],
    "reindex": ["entries"],
}


def printed(remote):
    """What each of those commands prints in a small vault."""
    found = {}

    def run(name, *arguments):
        found[name] = ask_as_user(*(arguments if name.endswith("several") else (*name.split(), *arguments)))
        return found[name]

    run("init", "--no-model", "--client", "none")
    first = run("remember", "Install with pnpm")["entry"]
    second = run("remember", "Deploy with helm")["entry"]
    run("edit", first, "--title", "Packages")
    run("move", first, "--category", "tools")
    run("link", first, second)
    run("confirm", first)
    run("forget", second)
    run("undo")
    waiting = [run("remember", f"Port {name} is taken", "--propose")["proposal"] for name in ("web", "mail", "chat")]
    run("inbox")
    run("inbox approve", waiting[0])
    run("inbox approve several", "inbox", "approve", *waiting[1:])
    run("search", "pnpm")
    run("search --explain", "pnpm", "--entry", first)
    run("recall", "pnpm")
    run("recall chart", "of", "rainfall", "in", "Lisbon", "and", "Porto,", "with", "helm", "legends")
    run("search --everywhere", "pnpm")
    run("show", first)
    run("turn", "how do I install with pnpm?")
    hook("From now on, always write commit messages in the imperative.")
    hook_output({"hook_event_name": "Stop"})
    run("project new", "shop")
    run("sync", remote)
    token = run("token create", "test")["token"]
    run("token revoke", token["id"])
    for name in PROMISED.keys() - found.keys():
        run(name)
    return found


def test_each_command_prints_the_keys_that_are_promised(project, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    found = printed(tmp_path / "remote.git")
    for command, groups in PROMISED.items():
        assert isinstance(found[command]["warnings"], list), command
        for group in groups:
            inside, _, keys = group.rpartition(":")
            value = found[command][inside] if inside else found[command]
            item = value[0] if isinstance(value, list) else value
            assert set(keys.split()) <= set(item), command


def test_every_key_in_the_manual_is_promised():
    table = (ROOT / "docs/api.md").read_text(encoding="utf-8").partition("| Command | Keys |")[2].partition("\n\n")[0]
    shown = {word for row in table.splitlines()[2:] for word in re.findall(r"`(\w+)`", row.split("|")[2])}
    promised = {key for groups in PROMISED.values() for group in groups for key in re.findall(r"\w+", group)}
    # Values and commands that the table names, and the key that tests/serve reads from a running server.
    assert shown - promised == {"empty", "url"}
