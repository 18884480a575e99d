"""The user hears of every write of an agent's."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

from support import hook_output, write

from memskill.cli import app
from memskill.storage import places, usage


def told():
    return hook_output({"hook_event_name": "Stop"}).get("systemMessage", "").splitlines()


def test_a_removal_comes_first_and_what_does_not_fit_is_counted_and_comes_next(vault):
    entry = vault.remember("Never deploy on Fridays").entry
    for number in range(9):
        assert app.run(["remember", f"Gadget{number} 的说明 is guess number {number}, of which there are many"]) == 0
    assert app.run(["forget", entry.id]) == 0
    *lines, count = told()
    assert lines[0].startswith('memskill: Forgot "Never deploy on Fridays"')
    assert count == f"memskill: {10 - len(lines)} more to tell, shown next."
    while more := told():
        lines += [line for line in more if "more to tell" not in line]
    assert [re.search(r"Gadget(\d)", line)[1] for line in lines[1:]] == list("012345678")
    assert all(re.search(r"Undo: memskill undo \w{8}$", line) for line in lines)


def test_an_old_or_long_line_is_shown_whole_and_says_when_it_is_from(vault):
    line = f"memskill: Forgot {'长' * 400}."
    write(places.find(".").state("receipts.txt"), f"{int(time.time()) - 30 * 86400} {line}\n")
    (shown,) = told()
    assert re.fullmatch(re.escape(line) + r" \(on \d{4}-\d\d-\d\d at \d\d:\d\d\)", shown)


def test_upkeep_settings_and_the_personal_vault_are_told_too(vault):
    write(vault.path / "knowledge-base/tulips.md", "# Tulips\n\n## Cold\n\nTulips want cold winters.\n")
    for words in (["lint", "--fix"], ["config", "capture", "false"], ["remember", "I like tabs", "--global"]):
        assert app.run(words) == 0
    assert app.run(["config", "extract", "false", "--global"]) == 0
    heard = "\n".join([*told(), *told()])
    assert [part for part in ("Fixed", "set capture to false", "I like tabs", "set extract") if part not in heard] == []


def test_no_line_is_lost_or_doubled_when_writers_and_hooks_meet(vault):
    place = places.find(".")

    def work(number):
        usage.note_receipt(place, f"line {number}")
        return usage.take_receipts(place, 60) if number % 2 else []

    with ThreadPoolExecutor(4) as pool:
        lines = [line for taken in pool.map(work, range(100)) for line in taken]
    lines += usage.take_receipts(place, 10_000)
    assert sorted(line for line in lines if line.startswith("line")) == sorted(f"line {n}" for n in range(100))
