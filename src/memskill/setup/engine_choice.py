"""Choosing an engine at `init`. The choice is the user's setting; the vault's config only tells mem-skill of it."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from memskill.engines import qmd
from memskill.errors import EngineError, UsageError
from memskill.formats import jsontext
from memskill.formats.document import Document
from memskill.storage import files, settings
from memskill.write.access import Access

_SECONDS = 10

Ask = Callable[[str, str, tuple[str, ...]], str]


def _offered(access: Access) -> dict[str, str]:
    """What was chosen before: here, or by mem-skill, whose config is only believed as far as it makes sense."""
    config = files.read_state(os.path.join(access.place.root, files.CONFIG))
    names = config["collections"] if isinstance(config.get("collections"), dict) else {}
    found = {"scope": config["scope"]} if config.get("scope") in ("project", "global") else {}
    for role in qmd.FOLDERS:
        with suppress(UsageError):
            old = qmd.named(access.place, role, str(names.get(role, "")), str(config.get("mask", "**/*.md")))
            found |= {role: old.name, "mask": old.mask}
    parts = ("scope", *qmd.FOLDERS, "mask")
    return found | {
        part: access.settings.get(f"qmd.{part}") for part in parts if access.settings.level(f"qmd.{part}") != "default"
    }


def for_qmd(access: Access, given: Mapping[str, str], ask: Ask | None) -> dict[str, str]:
    """The settings for QMD, with what is missing asked for. It changes nothing. `given` has mem-skill's flags."""
    if not qmd.is_installed():
        command = " ".join(qmd.installer())
        if not (ask and command and ask(f"QMD is not installed. Run `{command}` now?", "no", ("yes", "no")) == "yes"):
            raise EngineError(f"Nothing was changed: {qmd.MISSING}")
        qmd.install()
    offered = _offered(access)
    scope = given.get("scope") or offered.get("scope", "project")
    if ask and "scope" not in given:
        scope = ask("Name QMD's collections for this project, or globally?", scope, ("project", "global"))
    values = {
        "scope": scope,
        "mask": given.get("mask", offered.get("mask", str(settings.describe("qmd.mask").default))),
    }
    for role in qmd.FOLDERS:
        earlier = offered.get(role) if scope == offered.get("scope", scope) else None
        name = given.get(role, earlier or qmd.usual_name(access.place, scope, role))
        if ask and role not in given:
            name = ask(f"The {role} collection", name, ())
        values[role] = name
    if values["knowledge"] == values["experience"]:
        raise UsageError("The two collections need different names.")
    for role in qmd.FOLDERS:
        wanted = qmd.named(access.place, role, values[role], values["mask"])
        qmd.registered_mask(wanted, time.monotonic() + _SECONDS)
    return {"engine": "qmd"} | {f"qmd.{name}": value for name, value in values.items()}


def keep(access: Access, values: Mapping[str, str]) -> None:
    """Store the `engine` and its settings. The engine sets itself up at the next catch-up."""
    wanted: dict[str, Any] = {"engine": values["engine"]}
    if "qmd.scope" in values:
        wanted |= {"scope": values["qmd.scope"], "mask": values["qmd.mask"]}
        wanted["collections"] = {role: values[f"qmd.{role}"] for role in qmd.FOLDERS}
    writer = access.writer(access.place)
    with writer.changing() as draft:
        document = Document(files.CONFIG, draft.original(files.CONFIG) or b"{}")
        text, config = document.text, json.loads(document.text)
        for key in (key for key in wanted if config.get(key) != wanted[key]):
            text = jsontext.put(text, [key], wanted[key])
        if text != document.text:
            draft.put(files.CONFIG, document.encode(text))
            writer.commit(draft, "init", f"mem-skill re-initialized (engine: {wanted['engine']})", outcome="updated")
    access.settings.put("vault", dict(values))
    access.close()
