"""Past a limit the answer is a refusal, and a hook takes whatever it is given."""

import pytest
from support import ROOT, hook, hook_output, read, titles, write

from memskill import MemskillError, limits
from memskill.write import capture

TULIPS = "Tulips want cold winters"


def problems(vault):
    return [each["message"] for each in vault.setup.status()["problems"]]


def test_the_manual_states_each_limit():
    section = read(ROOT / "docs/formats.md").partition("## Limits")[2].partition("\n## ")[0]
    values = [value for name, value in vars(limits).items() if name.isupper()]
    assert [value for value in values if f" {value:,} " not in section] == []


def test_a_text_a_title_and_a_query_past_their_limits_are_refused(vault):
    for refused in (
        lambda: vault.remember("a" * (limits.TEXT + 1)),
        lambda: vault.remember("a", title="a" * (limits.LINE + 1)),
        lambda: vault.search("a" * (limits.QUERY + 1)),
        lambda: vault.recall("a" * (limits.QUERY + 1)),
    ):
        with pytest.raises(MemskillError, match="and the most is"):
            refused()
    assert vault.entries() == []


def test_a_file_past_the_limit_is_named_and_no_write_takes_one_there(vault, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 5000)
    vault.remember(TULIPS + " cold" * 800, category="garden", title=TULIPS)
    with pytest.raises(MemskillError, match="another category"):
        vault.remember("Roses" + " warm" * 800, category="garden")
    write(vault.path / "memory/large.md", "tulips " * 1000)
    assert titles(vault.search("tulips")) == [TULIPS]
    assert ["split it" in each for each in problems(vault)] == [True]


def test_what_is_nested_too_deeply_is_named_and_stops_nothing(vault):
    write(vault.path / "memory" / ("a/" * limits.FOLDER_DEPTH) / "deep.md", "tulips")
    write(vault.path / "memory/tulips.md", f"---\ntags: {'[ ' * 100_000}\n---\n{TULIPS}\n")
    write(vault.path / "experience/_index.json", "[" * 100_000)
    assert [hit.entry.path for hit in vault.search("tulips")] == ["memory/tulips.md"]
    assert len(problems(vault)) == 3


@pytest.mark.parametrize("pasted", ["at line 12 of worker.py: timeout\n", "x", " ", "数据"])
def test_a_prompt_of_megabytes_is_served_by_its_ends(vault, pasted):
    vault.remember(TULIPS)
    prompt = f"Do tulips need cold winters?\n{pasted * (8_000_000 // len(pasted))}\nI prefer tabs over spaces."
    hook(prompt)
    (turn,) = vault.entries(type="turn")
    assert (turn.text[:9], turn.text[-7:]) == ("Do tulips", "spaces.")
    assert "failed" not in str(hook_output({"hook_event_name": "SessionStart"}))


def test_the_cut_in_a_huge_prompt_leaves_no_part_of_a_secret():
    token = "ghp_" + "aB3" * 12
    head = "password: " + " ".join([token] * 2000)
    assert "aB3" not in capture.kept(head[: limits.PROMPT * 2] + " ")
