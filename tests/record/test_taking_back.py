"""Each answer to a proposal or a finding can be taken back."""

import pytest
from support import as_user, ask_as_user, holding, read, run, titles, write

from memskill import Vault
from memskill.errors import NotFoundError, UsageError

TEXT = "Refunds are keyed on the event id"


@pytest.fixture
def vault(project):
    return Vault.init(project, policy="ask", model=False)


@pytest.fixture
def agent(vault):
    return Vault.find(".", by="agent")


def waiting(vault):
    return [proposal.id for proposal in vault.inbox.waiting()]


def test_a_rejection_is_taken_back_whole(vault, agent):
    asked = agent.remember(TEXT).proposal
    assert f"Undo: memskill inbox restore {asked}" in as_user("inbox", "reject", asked).stdout
    assert agent.remember(TEXT).outcome == "unchanged"
    assert [(row["id"], row["answer"]) for row in ask_as_user("inbox", "restore")["proposals"]] == [(asked, "rejected")]
    assert "needs the user's word" in run("inbox", "restore", asked, status=1).stderr
    assert "is back in the inbox" in as_user("inbox", "restore", asked).stdout
    assert waiting(vault) == [asked]
    with pytest.raises(NotFoundError):
        vault.inbox.restore(asked)
    vault.inbox.reword(asked, text="Invoices are numbered by year")
    assert agent.remember(TEXT).outcome == "proposed"


def test_undoing_an_approval_returns_the_proposal_and_a_redo_takes_it_again(vault, agent):
    asked = agent.remember(TEXT).proposal
    vault.inbox.approve(asked)
    undone = vault.undo()
    assert (waiting(vault), vault.entries(), vault.inbox.answered()) == ([asked], [], [])
    vault.undo(undone.change)
    assert (waiting(vault), titles(vault.entries())) == ([], [TEXT])
    vault.inbox.restore(asked)
    assert (waiting(vault), vault.entries()) == ([asked], [])
    assert vault.inbox.approve(asked).outcome == "created"


@pytest.mark.parametrize("answer", ["approve", "reject"])
def test_the_answer_to_a_conflict_is_taken_back(vault, project, answer):
    entry = vault.remember("Retry twice", title="Retries", category="queues").entry
    fields = f"<!-- memskill id: m4c7t2xq; conflict_with: {entry.id} -->"
    before = read(project / entry.path) + f"\n## Retries\n{fields}\n**Best Practice:**\n- Retry once\n"
    write(project / entry.path, before)
    getattr(vault.inbox, answer)("m4c7t2xq")
    vault.inbox.restore("m4c7t2xq")
    assert (waiting(vault), read(project / entry.path)) == (["m4c7t2xq"], before)


def test_a_purge_reaches_the_answers(vault, agent, home):
    entry = vault.inbox.approve(agent.remember("The okapi feeder opens at dawn").proposal).entry
    as_user("forget", entry.id, "--purge")
    assert holding(["okapi"], home) == []


def test_a_proposal_keeps_a_title(vault, agent):
    with pytest.raises(UsageError, match="title is empty"):
        vault.inbox.reword(agent.remember(TEXT).proposal, text="Other words", title="")


def test_a_pair_that_was_kept_counts_as_ignored_until_it_is_restored(vault, agent):
    vault.remember("The API listens on port 8080.", type="fact")
    vault.inbox.approve(agent.remember("The API listens on port 9090.", type="fact").proposal, keep_both=True)

    def contradictions(*options):
        return [row["id"] for row in ask_as_user("lint", *options)["findings"] if row["check"] == "contradiction"]

    assert contradictions() == []
    (finding,) = contradictions("--ignored")
    assert contradictions("--restore", finding) == [finding]
    assert contradictions("--ignore", finding) == []
    assert contradictions("--restore", finding) == [finding]
