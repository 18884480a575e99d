"""Packs: the budget, repeats, links, and what each entry shows."""

import re
from datetime import date, timedelta

import pytest
from support import titles, write
from tokenizers import Tokenizer

from memskill.adapters import local_models
from memskill.text import terms

TEXTS = {
    "english": ("deploy helm chart", "Deploy helm chart {n}, then wait for rollout {n} and check `kubectl get po -A`."),
    "chinese": ("数据库连接池", "数据库连接池{n}的大小设置为二十，超时之后需要重新建立连接并且记录日志。"),
}


@pytest.mark.parametrize("language", TEXTS)
def test_the_budget_is_hard_and_the_cut_falls_between_entries(vault, models, language):
    query, text = TEXTS[language]
    for n in range(14):
        write(vault.path / f"memory/{n}.md", f"# {query} {n}\n\n{text.format(n=n)}\n")
    real = Tokenizer.from_file(local_models.ready(local_models.DEFAULT).tokenizer)
    real.no_truncation()
    real.no_padding()
    sizes = []
    for budget in (1, 60, 150, 300, 600, 5000):
        pack = vault.recall(query, budget=budget)
        assert max(terms.count_tokens(pack.text), len(real.encode(pack.text, add_special_tokens=False).ids)) <= budget
        assert all(hit.entry.text in pack.text for hit in pack.hits)
        assert len(pack.hits) + pack.left_out == 14
        assert pack.abstained or f"{pack.left_out} more left out" in pack.text
        sizes.append(len(pack.hits))
    assert sizes == sorted(sizes)
    assert (sizes[0], sizes[-1]) == (0, 10)


def test_near_repeats_come_once_but_a_different_number_or_negation_is_no_repeat(vault):
    texts = {
        "a": "The staging cluster runs 3 replicas of the shop service",
        "b": "Our staging cluster is running 3 replicas of the shop service.",
        "c": "The staging cluster runs 5 replicas of the shop service",
        "d": "The staging cluster never runs 3 replicas of the shop service",
    }
    for name, text in texts.items():
        write(vault.path / f"memory/{name}.md", f"# Replicas\n\n{text}\n")
    paths = sorted(hit.entry.path for hit in vault.recall("staging cluster replicas").hits)
    assert paths[1:] == ["memory/c.md", "memory/d.md"]


def test_each_entry_shows_its_id_age_and_confidence(vault):
    write(vault.path / "memory/a.md", f"---\ncreated: {date.today() - timedelta(95)}\n---\n# Tulips\n\nCold winters\n")
    pack = vault.recall("tulips")
    assert re.search(rf"^\[{pack.hits[0].entry.id}\] Tulips \(note, unverified, 3 months old\)$", pack.text, re.M)


def test_linked_entries_follow_only_where_there_is_room(vault):
    first = vault.remember("Deploy with helm", type="fact").entry
    second = vault.remember("The registry password rotates every month, so fetch it anew", title="R", type="fact").entry
    vault.link(first.id, second.id)
    assert titles(vault.recall("deploy helm").hits) == [first.title, "R"]
    small = vault.recall("deploy helm", budget=terms.count_tokens(vault.recall("deploy helm").text) - 15)
    assert (titles(small.hits), small.left_out) == ([first.title], 0)
