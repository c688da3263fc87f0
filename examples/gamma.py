"""Gamma correction of a photo: python examples/gamma.py"""

import tempfile
from pathlib import Path

import clarion

PHOTO = Path(__file__).parents[1] / "docs/images/lorenz.jpg"

ctx = clarion.Context()
program = ctx.program("""
    kernel void correct(read_only image2d_t photo, float gamma, write_only image2d_t corrected) {
        int2 pixel = (int2)(get_global_id(0), get_global_id(1));
        float4 color = read_imagef(photo, pixel);
        write_imagef(corrected, pixel, (float4)(pow(color.xyz, 1 / gamma), color.w));
    }""")

photo = ctx.image(PHOTO, access="read_only")
corrected = ctx.empty_image(photo.size, photo.format)
program.correct[photo.size](photo, 2.2, corrected)

path = Path(tempfile.mkdtemp()) / "gamma.png"
corrected.save(path)
print(f"Saved {corrected} to {path}")
