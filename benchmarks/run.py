"""Runs benchmarks beside their peers and prints a table: python benchmarks/run.py [NAME ...]"""

import importlib
import sys

import clarion

NAMES = [
    "launch", "cache", "transfers", "lorenz", "sharing", "algorithms", "bvh", "collision", "sprites", "raytracing",
    "fluid", "dam_break", "flock", "blender",
]  # fmt: skip

if __name__ == "__main__":
    ctx = clarion.Context()
    print(f"{ctx.device.name}, {ctx.device.compute_units} compute units, driver {ctx.device.driver}\n")
    print("| Work | Clarion | Peer | |\n|---|---|---|---|")
    for name in sys.argv[1:] or NAMES:
        for row in importlib.import_module(name).measure(ctx):
            theirs = "" if row["peer"] is None else "{peer:.4g} {unit}".format(**row)
            print("| {work} | {clarion:.4g} {unit} | {theirs} | {peer_name} |".format(**row, theirs=theirs), flush=True)
