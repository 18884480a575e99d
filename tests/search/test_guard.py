"""A small model-labelled set that guards ranking and abstention. Its floors sit a little under today's figures."""

import json
import random
from pathlib import Path

import pytest
from support import write

from memskill import Vault
from memskill.search.vectors import Vectors

GUARD = json.loads(Path(__file__).with_name("guard.json").read_text(encoding="utf-8"))
ENTRIES = {entry["id"]: entry for entry in GUARD["entries"]}


@pytest.fixture(params=[False, True], ids=["no model", "model"])
def model(request):
    if request.param:
        request.getfixturevalue("models")
    return request.param


def vault_of(folder, ids, model):
    for key in ids:
        write(folder / f"{key}.md", f"# {ENTRIES[key]['title']}\n\n{ENTRIES[key]['text']}\n")
    return Vault.init(folder, adopt=True, model=model)


def served(vault, prompt):
    return [hit.entry.path.removesuffix(".md") for hit in vault.recall(prompt).hits[:3]]


def related(ids, model):
    return [each for each in GUARD["related"] if each["id"] in ids and (model or not each["needs_model"])]


def test_related_prompts_are_served_and_unrelated_ones_are_not(project, model):
    vault = vault_of(project, ENTRIES, model)
    missed = [each["prompt"] for each in related(ENTRIES, model) if each["id"] not in served(vault, each["prompt"])]
    assert len(missed) <= 5, missed
    assert not any("\n" in prompt for prompt in missed), "a pasted stack trace must find its pitfall"
    noisy = [prompt for prompt in GUARD["unrelated"] if served(vault, prompt)]
    assert len(noisy) <= 2, noisy
    assert all(vault.recall(prompt).abstained for prompt in ("thanks", "continue", "Thank you!", "go on", "ok"))


def test_the_floor_holds_in_vaults_of_three(tmp_path, model):
    ids = random.Random(3).sample(sorted(ENTRIES), 18)
    hits, noise = [], []
    for at in range(0, len(ids), 3):
        vault = vault_of(tmp_path / str(at), ids[at : at + 3], model)
        hits += [each["id"] in served(vault, each["prompt"]) for each in related(ids[at : at + 3], model)]
        noise += [bool(served(vault, prompt)) for prompt in GUARD["unrelated"]]
    assert sum(hits) >= 0.85 * len(hits)
    assert sum(noise) <= 0.01 * len(noise)


def test_the_floor_holds_among_thousands_of_entries_made_of_the_same_words(project):
    rng = random.Random(7)
    prompts = [prompt for prompt in GUARD["unrelated"] if prompt.isascii()]
    words = " ".join(prompts[:40]).split()[::2] + [f"part{n}" for n in range(3000)]
    for file in range(50):
        blocks = (f"## {' '.join(rng.choices(words, k=4))}\n{' '.join(rng.choices(words, k=30))}\n" for _ in range(100))
        write(project / f"knowledge-base/{file}.md", "\n".join(blocks))
    vault = vault_of(project, ENTRIES, False)
    hits = [each["id"] in served(vault, each["prompt"]) for each in related(ENTRIES, False)]
    assert sum(hits) >= 0.85 * len(hits)
    assert all(
        vault.recall(prompt).abstained for prompt in ("thanks", "continue", "fix the tests", "reverse a binary tree")
    )


@pytest.fixture
def crowded(project, models, monkeypatch):
    """Chance is as high as among 100,000 entries, which would take too long to embed."""
    monkeypatch.setattr(Vectors, "chance", 0.5)
    return project


def test_the_model_serves_no_less_than_keywords_where_chance_is_high(crowded):
    def found(model):
        vault = vault_of(crowded, ENTRIES, model)
        return sum(each["id"] in served(vault, each["prompt"]) for each in GUARD["related"])

    assert found(True) >= found(False) >= 50


def test_an_entry_about_as_good_as_one_that_passes_comes_with_it(crowded):
    write(crowded / "words.md", "# Photos\n\nShrink photos with sips\n")
    write(crowded / "meaning.md", "# Pictures\n\nTo make a picture smaller, reduce the image size\n")
    write(crowded / "other.md", "# Albums\n\nEach album has a cover picture\n")
    vault = Vault.init(crowded, adopt=True)
    assert served(vault, "shrink a photo to a smaller size") == ["meaning", "words"]
