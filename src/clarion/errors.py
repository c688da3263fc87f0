"""Every exception that Clarion raises, and its warning."""


class Error(Exception):
    """The base of all Clarion's exceptions."""


class ArgumentError(Error, TypeError, ValueError):
    """A value does not suit the parameter or setting that it was given for."""


class BuildError(Error):
    """OpenCL C did not compile."""


class DeviceError(Error):
    """No device matches, or a device cannot do what was asked."""


class FileError(Error):
    """A file is missing, unreadable, damaged or cannot be written."""


class KernelError(Error):
    """Checked mode has found a stray access or a race in a kernel. The message is a report of several lines."""


class SceneError(FileError):
    """A scene file has a wrong key or value."""


class SharingError(DeviceError):
    """Memory cannot be shared with OpenGL: there is no current context, or a route or an object is not usable."""


class SimulationError(Error):
    """A simulation has become unstable."""


class ClarionWarning(UserWarning):
    """The work goes on, but its result or speed may not be what was meant."""
