"""How the renderers' kernels are built and launched. Each kernel skips the items beyond its size."""

from clarion.compute import Kernel, Launch

QUICK_MATH = ("-cl-mad-enable", "-cl-denorms-are-zero")


def over_grid(kernel: Kernel, size: tuple[int, int], group: tuple[int, int] = (32, 4)) -> Launch:
    return kernel.over(tuple(-(-side // step) * step for side, step in zip(size, group, strict=True)), group)
