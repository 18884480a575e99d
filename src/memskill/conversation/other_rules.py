"""The project's rules in files that a client does not read. They are copied to a folder in the cache, which is read as
any other, so they come in the core, with a prompt or with a file as entries do."""

from __future__ import annotations

import os
from contextlib import suppress

from memskill import ids, kinds
from memskill.adapters import instructions
from memskill.entry import RULE, Entry, lead
from memskill.storage import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memskill.formats.rules import RuleFile
    from memskill.storage.places import Place


def refresh(place: Place, client: str) -> None:
    """Mostly there are none, and then there is no folder for a hook to open."""
    target, found = place.other_rules(client).root, instructions.of_project(place.project)
    loaded = instructions.Instructions(instructions.of_client(client, place.project) if found else [])
    blocks: dict[str, dict[str, str]] = {kinds.GENERAL_RULES: {}, kinds.CONDITIONAL_RULES: {}}
    for file in (each for each in found if each.path not in loaded.files):
        path = kinds.CONDITIONAL_RULES if file.is_conditional else kinds.GENERAL_RULES
        for entry in _entries(file, path, place.project):
            if entry not in loaded:
                from memskill.formats import topic

                blocks[path].setdefault(entry.id, "\n".join(topic.render(entry)) + "\n")
    with suppress(OSError):
        if any(blocks.values()):
            for path, texts in blocks.items():
                _write(os.path.join(target, path), "\n".join(texts.values()).encode("utf-8", "replace"))
        elif os.path.isdir(target):
            import shutil

            shutil.rmtree(target)


def _write(path: str, data: bytes) -> None:
    if files.read(path) != data:
        files.private_folder(os.path.dirname(path))
        files.write(path, data, sync=False)


def _entries(file: RuleFile, path: str, project: str) -> list[Entry]:
    from memskill.text import secrets

    found = []
    for rule in file.rules:
        text = secrets.mask(f"{rule.text}\n{rule.code}".rstrip())
        found.append(
            Entry(
                id=ids.quick_id(" ".join([text, *file.paths])),
                title=secrets.mask(rule.heading) or lead(text),
                text=text,
                type=RULE,
                paths=file.paths,
                source=f"file:{instructions.where(rule, project)}",
                path=path,
            )
        )
    return found
