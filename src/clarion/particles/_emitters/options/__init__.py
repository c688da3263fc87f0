"""What any emitter may add to its births: a region, random colours and a delay.

These travel in the emitter's table, since 200 emitters nearly fill the constant buffer.
"""
