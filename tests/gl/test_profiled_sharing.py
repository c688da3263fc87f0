import numpy as np

from clarion import gl


def test_sharing_works_into_and_out_of_a_profile(shared_ctx, gl_read):
    increment = shared_ctx.program("kernel void increment(global int *x) { x[get_global_id(0)] += 1; }").increment
    shared, profile = gl.SharedBuffer(shared_ctx, 1000, "i4"), shared_ctx.profile()
    for _ in range(3):
        with profile, shared.acquire() as values:
            increment[1000](values)
        with shared.acquire() as values:
            increment[1000](values)
    assert (np.frombuffer(gl_read(shared), "i4") == 6).all()
    assert profile["increment"].calls == 3
