"""Puts unsaved values on top of a file that was edited elsewhere, where it is clear which tables they belong to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from clarion.errors import Error
from clarion.scene._editor.draft import Draft, Values, first_draft
from clarion.scene._editor.entries import outline
from clarion.scene._editor.statements import Key, leaves, value_at
from clarion.scene._file.document import Table
from clarion.scene._file.scene import Scene


def merged(values: Values, old: Scene, old_table: Table, new: Scene) -> Draft | None:
    """The `new` scene with the values, or None. They were set in the `old` one, whose file last held `old_table`."""
    draft = Draft(first_draft(new).text, values)
    if any(key[0] != "camera" for key in values) and not outline(old) <= outline(new):
        return None
    new_table = draft.table()
    for *owner, index in {each for key in values for each in _list_items(key)}:
        if not _keeps_its_place(int(index), value_at(old_table, (*owner,)), value_at(new_table, (*owner,))):
            return None
    try:
        draft.written(new, new.path)
    except Error:
        return None
    return draft


def _list_items(key: Key) -> Iterator[Key]:
    return (key[: depth + 1] for depth, part in enumerate(key) if isinstance(part, int))


def _keeps_its_place(index: int, old: list[Any], new: list[Any]) -> bool:
    """Tables have no names, so the two at this index count as the same if neither is more like another."""
    if old[index] == new[index]:
        return True
    before, after = ([{(key, repr(value)) for key, value in leaves(table)} for table in each] for each in (old, new))
    rivals = [len(before[index] & each) for at, each in enumerate(after) if at != index]
    rivals += [len(after[index] & each) for at, each in enumerate(before) if at != index]
    lead = len(before[index] & after[index]) - max(rivals, default=0)
    return lead > 0 or (lead == 0 and len(old) == len(new))
