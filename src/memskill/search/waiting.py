"""The proposals that are recalled while they wait: those that rest on the user's sentence, or on a fix that worked.

They are read from a folder in the cache, which follows the inbox. So they reach nobody but this user.
"""

from __future__ import annotations

import os
from contextlib import suppress

from memskill.errors import MemskillError
from memskill.storage import files, inbox, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from memskill.storage.places import Place


def refresh(folder: Place, sides: Sequence[Place]) -> bool:
    """Before a read. Return whether any such proposal waits."""
    marks = {proposal_id: stamp for side in sides for proposal_id, stamp in inbox.recalled(side).items()}
    looked = os.path.join(folder.root, places.LOOKED)
    if marks == files.read_state(looked):
        return bool(marks)
    from memskill.search import unmerged

    with suppress(OSError, MemskillError):
        found = filter(None, (inbox.get(side, proposal_id) for side in sides for proposal_id in marks))
        # Nobody has said that it holds, so it comes only when it matches.
        entries = [each.entry._replace(path=f"{each.id}.md", always=False, supersedes=()) for each in found]
        unmerged.write_folder(folder.root, entries)
        files.keep_state(looked, marks)
        return bool(marks)
    return False
