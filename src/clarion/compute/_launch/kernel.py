"""One kernel, and the ranges that it may run over."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import pyopencl as cl

from clarion.compute._debug import mode
from clarion.compute._devices import quirks
from clarion.compute._images.image import Image
from clarion.compute._images.sampler import Sampler
from clarion.compute._launch.declarations import read_parameters
from clarion.compute._launch.invoker import Invoker
from clarion.compute._launch.launch import Launch
from clarion.compute._launch.local import Local, LocalPerItem
from clarion.compute._launch.parameters import KernelParameter
from clarion.compute._launch.signature import PythonSignature, Signature
from clarion.compute._memory.buffer import Buffer
from clarion.compute._programs.build import Built
from clarion.compute._programs.source_types import SourceTypes
from clarion.compute._queues.queue import Queue
from clarion.compute._resource import Resource
from clarion.compute.checks import SIZE_LIMIT, Shape, as_shape, is_plain
from clarion.errors import ArgumentError

if TYPE_CHECKING:
    from clarion.compute._context import Context

_ANNOTATIONS = {"buffer": Buffer, "image": Image, "sampler": Sampler, "local": Local | LocalPerItem}
_DEFAULT_GROUPS = {1: (64,), 2: (32, 4), 3: (8, 4, 4)}  # of `covering`, by the number of dimensions


class Kernel(Resource):
    """Run it as `kernel[size](arguments)`, or as `kernel.over(size, ...)(arguments)` to give launch options.

    `max_group` is the most items that one of its work-groups may have on this device, and `group_multiple` the
    step in which the device runs them. `required_group` is its `reqd_work_group_size`, or None. `local_memory` is the
    bytes that it declares for a group, and `private_memory` those that an item needs.

    `inspect.signature` works on kernels and launches. A parameter named like a Python keyword, such as `in`, may be
    given as `in_`.
    """

    def __init__(self, context: Context, built: Built, types: SourceTypes, driver_name: str) -> None:
        self.context, self._source = context, built.text
        self.name = name = quirks.source_name(driver_name)
        self._raw = raw = cl.Kernel(built.raw, driver_name)
        info, device = cl.kernel_work_group_info, context.device._raw
        required = tuple(raw.get_work_group_info(info.COMPILE_WORK_GROUP_SIZE, device))
        self.required_group: tuple[int, ...] | None = required if any(required) else None
        self.max_group: int = max(raw.get_work_group_info(info.WORK_GROUP_SIZE, device), math.prod(required))
        # PoCL 7 sometimes reports 0, which would break a user's rounding.
        self.group_multiple: int = raw.get_work_group_info(info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE, device) or 1
        self.local_memory: int = raw.get_work_group_info(info.LOCAL_MEM_SIZE, device)  # read before arguments add to it
        self.private_memory: int = raw.get_work_group_info(info.PRIVATE_MEM_SIZE, device)
        parameters = read_parameters(context, built, types, raw, name)
        if [parameter.name for parameter in parameters] == [quirks.DUMMY_PARAMETER]:
            raw.set_arg(0, bytes(4))
            parameters = []
        self._invoker = Invoker(raw, Signature(name, parameters, _ANNOTATIONS), device)
        if mode.method():
            from clarion.compute._debug.checking import checked

            self._invoker.wrap = partial(checked, context, built, raw, name)
        # A loop mostly repeats its range, so the last size and group are kept with their launch.
        self._recent: tuple[Shape, Shape | None, Launch] | None = None
        self._recent_covering: tuple[Shape, Shape | None, Launch] | None = None

    @property
    def parameters(self) -> tuple[KernelParameter, ...]:
        """What the kernel takes, in order."""
        return tuple(each.public() for each in self._invoker.signature.parameters)

    __signature__ = PythonSignature()

    def __repr__(self) -> str:
        return f"<Kernel {self._invoker.signature}>"

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ArgumentError(f"give the number of items first, as in program.{self.name}[size](arguments)")

    __iter__ = None  # or Python would iterate for ever through __getitem__

    def __getitem__(self, size: Shape) -> Launch:
        if type(size) is not int:
            return self.over(size)
        recent = self._recent
        if recent and recent[0] == size and recent[1] is None:
            return recent[2]
        if self.required_group or not 0 <= size < SIZE_LIMIT:
            return self.over(size)
        launch = Launch(self._invoker, ((size,), None, None, self.context.queue))
        self._recent = size, None, launch
        return launch

    def over(
        self, size: Shape, group: Shape | None = None, offset: Shape | None = None, queue: Queue | None = None
    ) -> Launch:
        """A launch of `size` work-items, in one to three dimensions.

        `group` must divide the size, and have at most `max_group` items. It defaults to the kernel's `required_group`,
        or else the driver picks a divisor. `offset` is added to the global ids. A size of 0 runs nothing.

        PoCL compiles again for each new group size. To avoid that for an exact size that varies, give a group of 1
        where `device.prefers_long_loops` is true.
        """
        is_repeatable = type(size) is type(group) is int or (is_plain(size) and is_plain(group))
        if is_repeatable and offset is None and queue is None:
            recent = self._recent
            if not (recent and recent[0] == size and recent[1] == group):
                recent = self._recent = size, group, self._checked_launch(size, group, None, None)
            return recent[2]
        return self._checked_launch(size, group, offset, queue)

    def covering(self, size: Shape, group: Shape | None = None, *, queue: Queue | None = None) -> Launch:
        """A launch of whole groups that covers `size` items. The kernel must skip the items beyond `size`.

        `group` is cut down to what the kernel and the device allow. It defaults to the kernel's `required_group`, or
        else to 64, (32, 4) or (8, 4, 4).
        """
        if queue is not None:
            return self._padded_launch(size, group, queue)
        is_repeatable = type(size) is type(group) is int or (is_plain(size) and is_plain(group))
        if not (is_repeatable and (recent := self._recent_covering) and recent[0] == size and recent[1] == group):
            launch = self._padded_launch(size, group)
            self._recent_covering = (size, group, launch) if is_repeatable else None
            return launch
        return recent[2]

    def _padded_launch(self, size: Shape, group: Shape | None, queue: Queue | None = None) -> Launch:
        try:
            items = _as_size(size)
            if group is None:
                group = (self.required_group or _DEFAULT_GROUPS[len(items)])[: len(items)]
            wanted = as_shape(group, "group", least=1)
            if len(wanted) != len(items):
                raise ArgumentError(f"group {wanted} and size {items} differ in dimensions")
        except ArgumentError as error:
            raise ArgumentError(f"kernel {self.name}: {error}") from None
        padded, allowed, room = [], [], self.max_group
        for count, members, limit in zip(items, wanted, self.context.device.max_group_shape, strict=False):
            side = min(members, limit, room)
            room //= side
            allowed.append(side)
            padded.append(-(-count // side) * side)
        if len(items) == 1:
            return self.over(padded[0], allowed[0], queue=queue)
        return self.over(tuple(padded), tuple(allowed), queue=queue)

    def _checked_launch(self, size: Shape, group: Shape | None, offset: Shape | None, queue: Queue | None) -> Launch:
        try:
            items = _as_size(size)
            if group is None and self.required_group:
                group = self.required_group[: len(items)]
            groups = None if group is None else self._check_group(as_shape(group, "group", least=1), items)
            starts = None if offset is None else as_shape(offset, "offset")
            if starts is not None and len(starts) != len(items):
                raise ArgumentError(f"offset {starts} and size {items} differ in dimensions")
            if queue is None:
                queue = self.context.queue
            elif not isinstance(queue, Queue) or queue._raw_context is not self.context._raw:
                raise ArgumentError("queue must be a Queue of the kernel's own context")
        except ArgumentError as error:
            raise ArgumentError(f"kernel {self.name}: {error}") from None
        return Launch(self._invoker, (items, groups, starts, queue))

    def _check_group(self, group: tuple[int, ...], size: tuple[int, ...]) -> tuple[int, ...]:
        if len(group) != len(size):
            raise ArgumentError(f"group {group} and size {size} differ in dimensions")
        if self.required_group and (*group, 1, 1)[:3] != self.required_group:
            raise ArgumentError(f"its source requires the group {self.required_group}, not {group}")
        if math.prod(group) > self.max_group:
            raise ArgumentError(f"a group of {math.prod(group)} items is above its limit of {self.max_group}")
        for items, members, limit in zip(size, group, self.context.device.max_group_shape, strict=False):
            if members > limit:
                raise ArgumentError(f"group {group} is above the device's {self.context.device.max_group_shape}")
            if items % members:
                raise ArgumentError(
                    f"size {items} is not a multiple of group {members}: leave the group out, or launch "
                    f"{items - items % members + members} items and have the kernel skip the extra ones"
                )
        return group


def _as_size(size: Shape) -> tuple[int, ...]:
    items = as_shape(size, "size")
    if not 1 <= len(items) <= 3:
        raise ArgumentError(f"size must have 1 to 3 dimensions, not {len(items)}")
    return items
