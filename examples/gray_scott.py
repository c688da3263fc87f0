"""Gray-Scott reaction and diffusion (Pearson, Science 261, 1993). Draw with the mouse; R starts again."""

import numpy as np

import clarion
from clarion import render

SOURCE = """
kernel void react(global const float2 *old, global float2 *next, float feed, float kill, float3 mouse) {
    int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1);
    float2 here = old[y * w + x];  // the food, and what eats it
    float2 around = old[y * w + (x + 1) % w] + old[y * w + (x + w - 1) % w] +
                    old[(y + 1) % h * w + x] + old[(y + h - 1) % h * w + x];
    float eaten = here.x * here.y * here.y;
    float2 reaction = (float2)(feed * (1 - here.x) - eaten, eaten - (feed + kill) * here.y);
    here += reaction + (float2)(0.2f, 0.1f) * (around - 4 * here);
    next[y * w + x] = mouse.z > 0 && distance((float2)(x, y), mouse.xy) < 5 ? (float2)(0.5f, 0.25f) : here;
}"""

seeds = np.kron(np.random.default_rng(0).random((27, 48)) < 0.02, np.ones((8, 8)))
start = np.dstack([1 - seeds / 2, seeds / 4])

with render.Window("Gray-Scott") as window:
    react = window.context.program(SOURCE).react[seeds.shape[::-1]]
    old, new = (window.context.buffer(start, clarion.float2) for _ in range(2))
    for _ in window:
        if window.restarted:
            old.write(start)
        feed, kill = window.slider("feed", 0.037, 0, 0.1), window.slider("kill", 0.06, 0.04, 0.07)
        for _ in range(window.slider("steps", 20, 1, 100) * (window.dt > 0)):
            react(old, new, feed, kill, window.mouse_cell)
            old, new = new, old
        window.show(old, "magma", (0, 0.4), channel=1)
