"""Index files, the config, settings and transcripts, as editors and other tools save them."""

import codecs
import json

import pytest
from support import hook_output, read, write

from memskill.adapters.transcripts.reading import TranscriptFile
from memskill.formats.listings import KNOWLEDGE_INDEX, STARTERS, Catalog
from memskill.storage import files
from memskill.storage.settings import Settings

SAVED = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_each_reads_as_the_clean_file_does(vault, tmp_path, saved):
    for path, value in {
        vault.path / files.CONFIG: {"note": "café", "memskill": {"adopt": True}},
        vault.path / KNOWLEDGE_INDEX: {"categories": [{"id": "a", "name": "Café"}]},
        files.user_settings(): {"extract.ignore": "café"},
    }.items():
        write(path, saved(json.dumps(value, indent=2, ensure_ascii=False)))
    write(tmp_path / "a.jsonl", saved('{"text": "café"}\n{"text": "thé"}\n'))
    assert files.read_layout(str(vault.path)).adopt
    assert Catalog(KNOWLEDGE_INDEX, (vault.path / KNOWLEDGE_INDEX).read_bytes()).categories[0].name == "Café"
    assert Settings(vault._access.place).get("extract.ignore") == "café"
    assert list(TranscriptFile(str(tmp_path / "a.jsonl")).records()) == [{"text": "café"}, {"text": "thé"}]


@pytest.mark.parametrize("one", ['"1"', "1.0"])
def test_a_number_may_be_text_or_have_a_point(vault, one):
    write(vault.path / files.CONFIG, f'{{"memskill": {{"format": {one}}}}}')
    write(files.user_settings(), f'{{"recall.budget": {one}, "capture": "False"}}')
    catalog = Catalog(KNOWLEDGE_INDEX, f'{{"categories": [{{"id": "a", "count": {one}}}]}}'.encode())
    catalog.count(STARTERS[0], 2)
    settings = Settings(vault._access.place)
    assert (files.read_layout(str(vault.path)).format, catalog.total) == (1, 3)
    assert (settings.get("recall.budget"), settings.get("capture")) == (1, False)


@pytest.mark.parametrize(
    ("text", "cause"), [('{\n"capture": false,,\n}', "not a valid JSON"), ('{"capture": "maybe"}', "true or false")]
)
def test_settings_that_cannot_be_used_are_named_once_a_conversation_and_left_alone(vault, text, cause):
    write(files.user_settings(), text)
    vault.close()
    assert cause in vault.setup.status()["problems"][0]["message"]
    assert cause in hook_output({"hook_event_name": "SessionStart"})["systemMessage"]
    assert hook_output({"prompt": "hello"}) == {}
    assert read(files.user_settings()) == text
