"""Handing shared objects from OpenGL to OpenCL and back."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, Generic, Literal, TypeVar

from clarion.compute import Buffer, Context, Image, interop
from clarion.compute.interop import Releasable
from clarion.compute.memory_state import set_unusable, why_unusable
from clarion.errors import ArgumentError, SharingError
from clarion.gl._choice import choice_for
from clarion.gl._objects import GlObject
from clarion.gl._owned import Owned
from clarion.gl._routes.route import Link

Access = Literal["read", "write", "read_write"]
Held = TypeVar("Held", Buffer, Image)

NOT_ACQUIRED = "it is shared with OpenGL, and usable only inside `with shared.acquire():`"
_RELEASED = "the shared object has been released"


class Shared(Releasable, Generic[Held]):
    """A GL object that kernels can use while it is acquired. `glo` is its GL name.

    Leaving `with shared:` releases it. An object that outlives its GL context is harmless, but its OpenCL memory stays
    until the process ends.

    If the GL object is given new storage, release this and share it again. A new size is detected, except for textures
    in OpenGL ES 3.0. New storage of the same size is not, and is undefined on the "khr" route.
    """

    glo: int
    _object: GlObject
    _link: Link
    _held: Held

    def _begin(self, ctx: Context) -> None:
        choice = choice_for(ctx)
        self.context = ctx
        self._owned = Owned(choice.api)
        self._route = choice.route(ctx, self._owned)
        self._links: list[Link] = []
        self._dispose: weakref.finalize[Any, Any] = weakref.finalize(self, _dispose, self._owned, self._links)
        self._staged = False  # whether the link is to a buffer of our own, which GL copies to and from the object
        self._acquired = False

    def _attach(self, target: GlObject, link: Link | None) -> None:
        self._staged = link is None
        self._object, self.glo, self._link = target, target.name, link or self._route.allocate(target.nbytes)
        self._links.append(self._link)

    @property
    def route(self) -> str:
        """The way that it is shared: "khr", "external", "mapped" or "copy"."""
        return self._route.name

    @property
    def zero_copy(self) -> bool:
        """Whether kernels work in the GL object's own memory, with no copy on the GPU or through the host."""
        return self._link.zero_copy and not self._staged

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.glo}, by {self.route}{', zero copy' * self.zero_copy}>"

    @contextmanager
    def acquire(self, access: Access = "read_write") -> Iterator[Held]:
        """Waits for OpenGL and lends the object to kernels; at the end of the block, waits for them.

        With "write" the contents start undefined, and with "read" changes may be lost. Either may save a copy.

        Every block gets the same `Buffer` or `Image`, so a launch can be bound to it once. Using it, or a slice of it,
        outside a block is an error. GL's bindings, pixel store settings and switches are left as they were. On the
        "khr" route, Ctrl-C takes effect only after the final wait.
        """
        with acquire(self, access=access):
            yield self._held

    def release(self) -> None:
        """Ends the sharing, and deletes the GL object if Clarion made it. Call it while the GL context is current."""
        if self._acquired:
            raise SharingError("cannot release a shared object inside its `acquire` block")
        self._held.release()
        self._dispose()

    def _check_ready(self) -> None:
        if not self._dispose.alive or why_unusable(self._held) not in (None, NOT_ACQUIRED):
            raise SharingError(_RELEASED)
        if self._acquired:
            raise SharingError(f"{self!r} is already acquired")
        if not self._owned.reachable:
            raise SharingError(f"the OpenGL context of {self!r} is not current on this thread")
        if self._object.measure() != self._object.size:
            raise SharingError(f"the GL object of {self!r} was deleted or resized: release it, and share it anew")

    def _lend(self, *, contents: bool) -> None:
        """Makes `_held` usable, once OpenCL has the link."""
        set_unusable(self._held, None)

    def _upload(self) -> None:
        """Copies the staging buffer to the GL object."""
        self._object.copy_from(self._link.glo)

    def _take_back(self, *, contents: bool) -> None:
        if why_unusable(self._held) is None:
            set_unusable(self._held, NOT_ACQUIRED)


def acquire(*shared: Shared[Any], access: Access | Sequence[Access] = "read_write") -> AbstractContextManager[Any]:
    """Acquires several objects with one wait each way. `access` is for all of them, or has one entry for each."""
    accesses = [access] * len(shared) if isinstance(access, str) else list(access)
    if len(accesses) != len(shared) or not set(accesses) <= {"read", "write", "read_write"}:
        raise ArgumentError(
            f'access is "read", "write" or "read_write", or one of those for each object, not {access!r}'
        )
    for each in shared:
        if not isinstance(each, Shared):
            raise ArgumentError(f"acquire takes shared objects, such as share_buffer gives, not {type(each).__name__}")
    if len(set(shared)) < len(shared):
        raise ArgumentError("acquire was given the same object twice")
    return exchange([(each, "read" in how, "write" in how) for each, how in zip(shared, accesses, strict=True)])


@contextmanager
def exchange(uses: Sequence[tuple[Shared[Any], bool, bool]], *, lend: bool = True) -> Iterator[tuple[Any, ...]]:
    """Hands objects to OpenCL for the block.

    Each use is an object, whether it is read, and whether it is written. Without `lend`, only the links are handed
    over, and the user's Buffer or Image stays unusable.
    """
    for shared, _, _ in uses:
        shared._check_ready()
    for shared, reads, _ in uses:
        if reads and shared._staged:
            shared._object.copy_to(shared._link.glo)
    if uses:
        uses[0][0]._owned.api.Finish()
    taken: list[tuple[Shared[Any], bool]] = []
    with ExitStack() as undo:
        undo.callback(_complete, taken)
        for shared, reads, writes in uses:
            shared._link.to_device(contents=reads)
            shared._acquired = True
            taken.append((shared, writes))
            undo.callback(shared._link.to_gl, contents=writes)
            if lend:
                shared._lend(contents=reads)
                undo.callback(shared._take_back, contents=writes)
        undo.callback(_finish_other_queues, taken)
        _finish_other_queues(taken)
        yield tuple(shared._held for shared, _, _ in uses)


def _finish_other_queues(taken: list[tuple[Shared[Any], bool]]) -> None:
    """Waits for contexts that have several queues, as the hand-over is ordered only with the default one."""
    for ctx in {shared.context for shared, _ in taken if interop.has_other_queues(shared.context)}:
        ctx.finish()


def _complete(taken: list[tuple[Shared[Any], bool]]) -> None:
    for shared, _ in taken:
        shared._acquired = False
    for ctx in {shared.context for shared, _ in taken}:
        interop.finish_handover(ctx)
    for shared, written in taken:
        if written and shared._owned.api.native.is_current:
            shared._link.complete_to_gl()
            if shared._staged:
                shared._upload()


def _dispose(owned: Owned, links: list[Link]) -> None:
    if owned.reachable:
        for link in links:
            link.close()
        owned.delete()
    else:  # the GL context may be gone; it takes its own objects with it
        for link in links:
            link.abandon()
