"""How the renderers' kernels are built and launched. Each kernel skips the items beyond its size."""

from clarion.compute import Kernel, Launch

QUICK_MATH = ("-cl-mad-enable", "-cl-denorms-are-zero")


def over_grid(kernel: Kernel, size: tuple[int, int], group: tuple[int, int] = (32, 4)) -> Launch:
    """`group` is cut down to what the kernel allows. Apple's CPU device allows one row, or with a barrier one item."""
    across = min(group[0], kernel.max_group)
    group = across, min(group[1], kernel.max_group // across, kernel.context.device.max_group_shape[1])
    return kernel.over(tuple(-(-side // step) * step for side, step in zip(size, group, strict=True)), group)
