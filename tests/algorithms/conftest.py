import pytest

import clarion
from clarion.algorithms._workspace import Tuning, Workspace

# Few chunks, so that small inputs already give each of them several tiles.
TUNINGS = {"serial": Tuning(1, 5, serial_tile=1024), "groups": Tuning(256, 3)}


@pytest.fixture(scope="session", params=["native", *TUNINGS])
def tuned(request):
    """A context with the device's own kernels, or with the portable ones for CPUs or for GPUs."""
    with clarion.Context() as ctx:
        workspace = Workspace.of(ctx)
        workspace.tuning = TUNINGS.get(request.param, workspace.tuning)
        if ctx.device.kind == "cpu" and workspace.tuning.group > 1:
            # PoCL takes many seconds to optimise each kernel that has barriers in unrolled loops.
            build = workspace.build
            workspace.build = lambda *arguments, **defines: build(*arguments, UNROLL="", **defines)
        yield ctx
