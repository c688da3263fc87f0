"""What other packages may ask about sharing, beyond the public API."""

from typing import Any

from clarion.compute import Context
from clarion.gl._choice import choice_for
from clarion.gl._shared import Shared

__all__ = ["check_ready", "describe_sharing"]


def check_ready(shared: Shared[Any]) -> None:
    """Raise a SharingError unless OpenGL may use the object: it exists, is not acquired, and its context is current."""
    shared._check_ready()


def describe_sharing(ctx: Context) -> dict[str, Any]:
    """How a context shares with the current GL context, as data for JSON."""
    choice = choice_for(ctx)
    return {
        "renderer": choice.api.renderer,
        "system": choice.api.native.system,
        "device": ctx.device.name,
        "route": choice.route.name,
        "passed_over": choice.passed_over,
    }
