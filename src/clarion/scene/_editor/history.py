"""Undo and redo."""

from __future__ import annotations

from collections.abc import Callable

from clarion.scene._editor.draft import Draft


class History:
    """The drafts that the user has been through. All the changes up to `end_step` are one step, as a drag is."""

    def __init__(self, draft: Draft) -> None:
        self.present = self.saved = draft
        self._drafts, self._index = [draft], 0

    @property
    def is_unsaved(self) -> bool:
        return self.present is not self.saved and self.present != self.saved

    def end_step(self) -> None:
        if self.present is not self._drafts[self._index] and self.present != self._drafts[self._index]:
            self._index += 1
            self._drafts[self._index :] = [self.present]

    def neighbour(self, direction: int) -> Draft | None:
        """The draft that an undo (-1) or a redo (1) leads to, if there is one."""
        if self.present != self._drafts[self._index]:  # a step is under way
            return self._drafts[self._index] if direction < 0 else None
        index = self._index + direction
        return self._drafts[index] if 0 <= index < len(self._drafts) else None

    def move(self, direction: int) -> None:
        """Goes to that neighbour."""
        self.end_step()
        self._index += direction
        self.present = self._drafts[self._index]

    def rewrite(self, edit: Callable[[str], str]) -> None:
        """Changes the text of every draft."""
        texts = {text: edit(text) for text in {each.text for each in (self.present, self.saved, *self._drafts)}}
        self.present, self.saved, *self._drafts = (
            Draft(texts[each.text], each.values) for each in (self.present, self.saved, *self._drafts)
        )
