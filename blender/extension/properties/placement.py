"""An object's place without the motion that a rigid body gives it, which must never feed back into a simulation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .catalog import is_body


def is_carried(obj: Any) -> bool:
    """Whether it is a rigid body, or follows one by its parents or constraints."""
    if not (obj.parent or obj.constraints):
        return False
    found = [obj]
    for each in found:  # The list grows during the loop.
        found += [leader for leader in _leaders(each) if leader not in found]
    return any(map(is_body, found))


def unmoved_matrix(evaluated: Any) -> Any:
    """Its world matrix. That of a carried object is made anew from its own transform and its parent's."""
    if not is_carried(evaluated):
        return evaluated.matrix_world
    if evaluated.parent:
        return unmoved_matrix(evaluated.parent) @ evaluated.matrix_parent_inverse @ evaluated.matrix_basis
    return evaluated.matrix_basis


def misreading(obj: Any) -> str:
    """How `unmoved_matrix` differs from what the user sees, apart from a body's own motion; or "" if it does not."""
    if not is_carried(obj):
        return ""
    if any(map(is_carried, _leaders(obj))):
        return "it follows a rigid body, but acts as if that stayed at its start"
    if len(obj.constraints) > 1 or (obj.parent and obj.parent_type != "OBJECT"):
        return "a rigid body starts from its own transform, without constraints or a bone or vertex parent"
    return ""


def _leaders(obj: Any) -> Iterator[Any]:
    return filter(None, [obj.parent, *(getattr(each, "target", None) for each in obj.constraints)])
