"""What became of one file that an entry is about."""

from __future__ import annotations

from memskill.entry import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


class FileVerdict(Value):
    code: str = ""  # empty if all is well
    message: str = ""
    moved_to: str = ""  # the file's new name
    from_git: bool = False  # it may change with the next commit
    defined: Sequence[str] = ()  # those of the entry's names that the file defined
    # Once any of those has left: the files that the entry is about now, the old one first if it is still among them.
    homes: Sequence[str] = ()

    def home(self, path: str) -> str:
        """The file that takes this one's place in the entry, if another does."""
        first = self.homes[0] if self.homes else self.moved_to
        return "" if first == path else first
