"""The error that says that no window can be opened. The command line then records a video instead."""

from clarion.errors import DeviceError


class NoWindowError(DeviceError):
    """There is no display, or no OpenGL that can draw on it."""
