"""Turns Oclgrind's messages about one launch into a short report in the user's own terms."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from clarion.compute._debug.call import Call, elements
from clarion.compute._debug.messages import Access, Message
from clarion.compute._debug.targets import array_at, target_of
from clarion.compute._debug.written_lines import as_written
from clarion.errors import DeviceError, Error

_MOST_FINDINGS = 3


class _Finding(NamedTuple):
    summary: str  # the same for all the items that share a fault
    detail: str
    accesses: tuple[Access, ...]


def explain(call: Call, messages: Sequence[Message], addresses: Sequence[int]) -> Error:
    """`addresses` are those of the copies of the call's regions."""
    for each in messages:
        if "FATAL ERROR" in each.heading:
            reason = each.heading.partition(") ")[2]
            return DeviceError(f"Oclgrind cannot run kernel {call.name} ({reason}): check it with guards instead")
    # An index outside a fixed array is often an invalid address too, which says less.
    indexed = {each.accesses[0].line for each in messages if each.heading.startswith("Index")}
    groups: dict[object, list[_Finding]] = {}
    for message in sorted(messages, key=lambda each: (each.accesses[-1].item or ())[::-1]):
        finding = _finding(call, message, addresses)
        if " outside " in finding.summary and finding.accesses[0].line in indexed:
            continue
        # `x[i] += 1` both reads and writes. One report will do.
        key = finding.summary.replace("writes", "reads"), frozenset(each.line for each in finding.accesses)
        groups.setdefault(key, []).append(finding)
    ranked = sorted(groups.values(), key=lambda group: (len(group[0].accesses), group[0].accesses[0].line))
    parts = [_report(call, group) for group in ranked[:_MOST_FINDINGS]]
    reports = []
    for place, sharing in itertools.groupby(parts, key=lambda part: part[1]):
        reports += [*(summary for summary, _ in sharing), place]
    if more := len(ranked[_MOST_FINDINGS:]):
        reports.append(f"and {more} more in the same launch")
    return call.error(reports)


def _report(call: Call, group: list[_Finding]) -> tuple[str, str]:
    """What has happened, and where."""
    first = next((each for each in group if each.summary.startswith("writes")), group[0])
    summary, lines = f"kernel {call.name} {first.summary}{f': {first.detail}' * bool(first.detail)}", []
    if len(first.accesses) == 1:
        others = len({each.accesses[0].item for each in group}) > 1
        doers = [f"{_item(call, first.accesses[0])}{' and others' * others}"]
    else:
        doers = [f"{_item(call, each)} {each.verb}" for each in first.accesses]
    if len({each.line for each in first.accesses}) == 1:
        doers = [" and ".join(doers)]
    for doer, access in zip(doers, first.accesses, strict=False):
        if 0 < access.line <= len(call.built.origins):
            where, text = as_written(call.built.origins, access.line - 1)
            lines += [f"  {doer}, at {where}", f"    {text}"]
        else:
            lines.append(f"  {doer}, at a line that the compiler has lost")
    return summary, "\n".join(lines)


def _item(call: Call, access: Access) -> str:
    if access.item is None:
        return "a work-group"
    return f"work-item {access.item[0]:,}" if len(call.size) == 1 else f"work-item {access.item[: len(call.size)]}"


def _finding(call: Call, message: Message, addresses: Sequence[int]) -> _Finding:
    heading, accesses = message.heading, message.accesses
    if message.space and "data race" in heading:
        target = target_of(call, message, addresses)
        detail = "" if target.element is None else f"element {target.element:,}"
        return _Finding(f"has a race on {target.name}", detail, tuple(sorted(accesses, key=lambda a: a.verb)[::-1]))
    if stray := re.match(r"Invalid (read|write) of size", heading):
        verb, target = f"{stray[1]}s", target_of(call, message, addresses)
        if target.element is None or target.length is None:
            return _Finding(f"{verb} outside {target.name}", "", accesses)
        return _outside(verb, target.name, target.element, target.length, accesses)
    if index := re.match(r"Index \((-?\d+)\) exceeds static array size \((\d+)\)", heading):
        name = array_at(call, accesses[0]) or "an array"
        return _outside(accesses[0].verb, name, int(index[1]), int(index[2]), accesses)
    if "divergence" in heading and "barrier" in heading:
        reached = re.search(r"Only (\d+) out of (\d+)", message.details)
        detail = f"only {reached[1]} of {reached[2]} do" if reached else "some wait at another"
        return _Finding("has a barrier that not all the items of a group reach", detail, accesses[:1])
    if access := re.match(r"Invalid (read|write) (?:from|to) (\w+)-only buffer", heading):
        name = array_at(call, accesses[0]) or "a buffer"
        return _Finding(f'{access[1]}s {name}, which has access="{access[2]}_only"', "", accesses)
    return _Finding("has a fault", re.sub(r"^\w", lambda first: first[0].lower(), heading), accesses[:1])


def _outside(verb: str, name: str, index: int, length: int, accesses: tuple[Access, ...]) -> _Finding:
    where = "before the start" if index < 0 else "past the end"
    # Unsigned arithmetic turns an index just below zero into one of these.
    wrapped = f", which is {index - 2**32} as a uint" if 2**32 - 2**24 <= index < 2**32 else ""
    summary = f"{verb} {where} of {name}, which has {elements(length)}"
    return _Finding(summary, f"element {index:,}{wrapped}", accesses)
