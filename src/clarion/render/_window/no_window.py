"""The one failure after which a video can stand in for a window."""

from clarion.errors import DeviceError


class NoWindowError(DeviceError):
    """There is no display, or no OpenGL that can draw on it."""
