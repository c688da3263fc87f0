"""Chooses the device and the route for a GL context."""

from __future__ import annotations

import dataclasses
import os
import warnings
import weakref

import numpy as np

from clarion.compute import Buffer, Context, Device, devices, interop
from clarion.compute.selection import Selector, choose
from clarion.errors import ArgumentError, ClarionWarning, DeviceError, SharingError
from clarion.gl._api import COPY_WRITE_BUFFER, Api
from clarion.gl._matching import match_score, mismatch, passed_over_notice
from clarion.gl._objects import copy_buffer, new_buffer
from clarion.gl._owned import Owned
from clarion.gl._routes.copy import CopyRoute
from clarion.gl._routes.external import ExternalRoute
from clarion.gl._routes.khr import KhrRoute
from clarion.gl._routes.mapped import MappedRoute
from clarion.gl._routes.route import Route
from clarion.gl._window_system import NativeContext, current_context
from clarion.types import uint32

ROUTES: dict[str, type[Route]] = {route.name: route for route in (KhrRoute, ExternalRoute, MappedRoute, CopyRoute)}


@dataclasses.dataclass
class Choice:
    api: Api
    route: type[Route]
    passed_over: dict[str, str]


_choices: weakref.WeakKeyDictionary[Context, dict[NativeContext, Choice]] = weakref.WeakKeyDictionary()


def context(device: Selector = None, *, route: str | None = None) -> Context:
    """A Context that shares with the current GL context, by default on the device that OpenGL draws with.

    `route` forces "khr", "external", "mapped" or "copy"; otherwise the first of those that passes a check is used.

    A plain `Context` can share too, by any route but "khr". Where "external" or "mapped" cannot share an object's own
    memory, OpenGL copies it on the GPU to and from a buffer that they can share.
    """
    if route is not None and route not in ROUTES:
        raise ArgumentError(f"route must be one of {', '.join(ROUTES)}, not {route!r}")
    api = Api(current_context())
    listed = devices()
    ranked = sorted(listed, key=lambda each: -match_score(each, api))
    if device is not None or os.environ.get("CLARION_DEVICE") or not ranked:
        chosen = choose(device)
        if route is None and chosen.kind == "gpu" and mismatch(chosen, api) and ranked and match_score(ranked[0], api):
            warnings.warn(f"{mismatch(chosen, api)}, so every exchange is a copy", ClarionWarning, stacklevel=2)
        ranked = [chosen]
    elif notice := passed_over_notice(ranked[0], listed[0]):
        warnings.warn(notice, ClarionWarning, stacklevel=2)
    if route is None:
        return _open(ranked[0], api, list(ROUTES))
    failures = []
    for candidate in ranked:
        try:
            return _open(candidate, api, [route])
        except SharingError as error:
            failures.append(error)
    raise failures[0]


def routes(ctx: Context) -> dict[str, str | None]:
    """For the current GL context: why each better route was passed over, then None for the one in use."""
    choice = choice_for(ctx)
    return {**choice.passed_over, choice.route.name: None}


def choice_for(ctx: Context) -> Choice:
    if not isinstance(ctx, Context):
        library = type(ctx).__module__.partition(".")[0]
        given = f"{library}.{type(ctx).__name__}".removeprefix("builtins.")
        raise ArgumentError(
            f"expected a clarion.Context, not {given}: call gl.context() while your OpenGL context is current, "
            "and pass what it gives"
        )
    native = current_context()
    if native not in _choices.get(ctx, {}):
        _open(ctx.device, Api(native), list(ROUTES), ctx)
    return _choices[ctx][native]


def _open(device: Device, api: Api, names: list[str], given: Context | None = None) -> Context:
    """Tries the routes in turn. Gives a context, and records the first route that works for it."""
    plain, passed_over = given, {}
    for name in names:
        route = ROUTES[name]
        try:
            if reason := route.why_unavailable(device, api):
                raise SharingError(reason)
            if route is KhrRoute:
                ctx = _khr_context(device, api, given)
            else:
                ctx = plain = plain or Context(device)
            _check_round_trip(route(ctx, Owned(api)))
        except DeviceError as error:
            passed_over[name] = str(error)
        else:
            _choices.setdefault(ctx, {})[api.native] = Choice(api, route, passed_over)
            return ctx
    raise SharingError("; ".join(f"the {name} route is not available: {why}" for name, why in passed_over.items()))


def _khr_context(device: Device, api: Api, given: Context | None) -> Context:
    if given is not None:
        raise SharingError("it needs a Context that gl.context() made for this GL context")
    try:
        return interop.context_with(device, api.native.properties)
    except DeviceError as error:
        raise SharingError(
            f"{device.name} refuses the {api.native.system} context of {api.renderer}: {error}"
        ) from None


def _check_round_trip(route: Route) -> None:
    """Sends words from OpenGL to OpenCL and others back, twice, so that a stale copy shows."""
    api, ctx, link = route.api, route.context, None
    words = np.random.default_rng(0).integers(2**32, size=(2, 2, 1024), dtype="u4")
    nbytes = words[0, 0].nbytes
    try:
        link, relay = route.allocate(nbytes), new_buffer(route.owned, nbytes)
        if isinstance(route, MappedRoute) and not link.zero_copy:
            raise SharingError(f"{ctx.device.name} copies host memory")
        linked, seen = Buffer(ctx, (1024,), uint32, link.memory), ctx.zeros(1024, uint32)
        for sent, reply in words:
            with api.bound(COPY_WRITE_BUFFER, relay):
                api.BufferSubData(COPY_WRITE_BUFFER, 0, nbytes, sent.ctypes.data)
            copy_buffer(api, relay, link.glo, nbytes)
            api.Finish()
            link.to_device(contents=True)
            linked.copy_to(seen)
            ctx.buffer(reply).copy_to(linked)
            link.to_gl(contents=True)
            ctx.finish()
            link.complete_to_gl()
            copy_buffer(api, link.glo, relay, nbytes)
            returned = np.zeros_like(reply)
            api.read_buffer(relay, nbytes, returned.ctypes.data)
            if (seen.read() != sent).any() or (returned != reply).any():
                raise SharingError("data did not survive a round trip")
    finally:
        if link is not None:
            link.close()
        route.owned.delete()
