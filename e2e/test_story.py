"""The landing-page story, with the default model and the default `ask` policy."""

from support import read

TITLE = "Stock landing page in one HTML file"
TEXT = "Build a stock landing page as one HTML file: hero, features grid, stats, call to action, then a disclaimer."
QUESTION = "May I record this approach for future landing pages?"


def test_an_approved_approach_is_recalled_in_the_next_conversation(client, sandbox, model):
    client.init()
    first = client.say("Help me write a simple landing page about NVDA stock introduction", reply="Created nvda.html")
    assert TEXT not in first.requests[0]

    # Standing instructions may use the same words, and they are in both requests.
    satisfied = client.say("It is OK", reply=f"{QUESTION} {TEXT}", resume=True)
    assert satisfied.requests[0].count("ask once") == first.requests[0].count("ask once") + 1
    assert sandbox.memskill("list")["entries"] == []

    agreed = client.say("Yes", client.mcp("remember", text=TEXT, title=TITLE, quote="Yes"), resume=True)
    assert QUESTION in agreed.requests[0]
    assert agreed.requests[-1].count("ask once") == satisfied.requests[0].count("ask once")
    (entry,) = sandbox.memskill("list")["entries"]
    (result,) = agreed.results
    assert entry["id"] in result
    (markdown,) = (text for path in sandbox.project.glob(".memory/knowledge-base/*.md") if TEXT in (text := read(path)))
    assert "probable" in markdown
    assert (entry["title"], entry["confidence"]) == (TITLE, "probable")
    assert sandbox.memskill("inbox")["proposals"] == []
    if client.shows_notices:
        (notice,) = agreed.notices
        assert TITLE in notice
        assert "memskill undo" in notice

    recalled = client.say("Make a landing page for AMD")
    assert QUESTION not in recalled.requests[0]
    assert TEXT in recalled.requests[0]

    # Where the core has no room for it, only a prompt that needs it brings it.
    sandbox.run("memskill", "config", "core.budget", "10")
    recalled = client.say("Make a landing page for AMD")
    assert TEXT in recalled.requests[0]
    if client.shows_notices:
        assert f"memskill recalled: {TITLE}" in "\n".join(recalled.notices)

    unrelated = client.say("Why does the Postgres migration deadlock?")
    assert TEXT not in unrelated.requests[0]
    assert [line for line in sandbox.changes() if not line[3:].startswith(".memory/")] == []
