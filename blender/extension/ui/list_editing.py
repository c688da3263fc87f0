"""Edits a list. Keyframes and drivers find an item by its index, so they are renumbered."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count
from typing import Any


def add(items: Any) -> None:
    """A new item gets a name that no other has, which is also a C identifier if the default is."""
    item = items.add()
    taken = [each.name for each in items][:-1]
    if item.name and item.name in taken:
        item.name = next(name for number in count(2) if (name := f"{item.name}{number}") not in taken)


def remove(obj: Any, path: str, index: int) -> None:
    items = obj.path_resolve(path)
    _renumber(obj, path, [each for each in range(len(items)) if each != index])
    items.remove(index)


def swap(obj: Any, path: str, index: int, neighbour: int) -> None:
    items = obj.path_resolve(path)
    if 0 <= neighbour < len(items):
        order = list(range(len(items)))
        order[index], order[neighbour] = neighbour, index
        _renumber(obj, path, order)
        items.move(index, neighbour)


def _renumber(obj: Any, path: str, order: list[int]) -> None:
    """`order` has the earlier index of each item. The curves of any other item are removed."""
    for curves in _curve_lists(obj):
        for curve in list(curves):
            if found := re.match(rf"{re.escape(path)}\[(\d+)\]", curve.data_path):
                if int(found[1]) in order:
                    curve.data_path = f"{path}[{order.index(int(found[1]))}]{curve.data_path[found.end() :]}"
                else:
                    curves.remove(curve)


def _curve_lists(obj: Any) -> Iterator[Any]:
    """The object's drivers, and its curves in its action. An action that another object shares is left alone."""
    if not (animation := obj.animation_data):
        return
    yield animation.drivers
    if not (action := animation.action):
        return
    if not hasattr(animation, "action_slot"):  # before Blender 4.4
        yield from [action.fcurves] * (action.users - action.use_fake_user == 1)
    elif (slot := animation.action_slot) and len(slot.users()) == 1:
        bags = (strip.channelbag(slot) for layer in action.layers for strip in layer.strips)
        yield from (bag.fcurves for bag in bags if bag)
