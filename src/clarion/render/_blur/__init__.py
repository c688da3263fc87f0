"""Motion blur, depth of field and antialiasing.

Blur is an average of sharp passes, each with its own time, point of the lens and offset in the pixel. So every mode has
it. Additive splats hide nothing, so discs.cl spreads each in the fused pass instead. It finds how much is hidden from
the 16 depths that the colliders' passes leave in each pixel.
"""
