"""A Gaussian blur by FFT, with pyvkfft working in Clarion's memory: pip install pyvkfft; python examples/fft_blur.py"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from pyvkfft.fft import fftn, ifftn

import clarion

PHOTO = Path(__file__).parents[1] / "docs/images/lorenz.jpg"

ctx = clarion.Context()
program = ctx.program("""
    // A Gaussian of `sigma` pixels is a Gaussian in frequency too, so any radius costs the same.
    kernel void damp(global float2 *spectrum, float sigma) {
        int2 at = (int2)(get_global_id(0), get_global_id(1)), size = (int2)(get_global_size(0), get_global_size(1));
        float2 frequency = convert_float2(min(at, size - at)) / convert_float2(size);
        float gain = exp(-2 * M_PI_F * M_PI_F * sigma * sigma * dot(frequency, frequency));
        spectrum[(get_global_id(2) * size.y + at.y) * size.x + at.x] *= gain;
    }""")

photo = Image.open(PHOTO).convert("RGB")
planes = ctx.buffer(np.transpose(photo, (2, 0, 1)), np.complex64)
array = planes.to_pyopencl()  # the same memory on the same queue, so nothing is copied and nothing waits
pairs = clarion.Buffer.from_pyopencl(ctx, array.data, clarion.float2)

fftn(array, array, ndim=2)
program.damp[*photo.size, 3](pairs, sigma=6)
ifftn(array, array, ndim=2)

path = Path(tempfile.mkdtemp()) / "blurred.png"
Image.fromarray(np.dstack(planes.read().real).round().clip(0, 255).astype("u1")).save(path)
print(f"Saved a blur of {PHOTO.name} to {path}")
