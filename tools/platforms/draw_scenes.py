"""Runs on a platform: `draw_scenes.py FOLDER [NAME ...]` plays built-in scenes, and saves what each ends with."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from clarion import Context
from clarion.scene import Player, Scene, builtin_scenes

LIQUIDS = "dam-break", "ducks", "hose", "splash", "wave-tank"
# In these, one rounding changes which particle takes which slot or joins which creature, so drivers cannot agree.
CHAOTIC = "campfire", "ducks", "fireworks", "rain", "particle-life"
# Liquids are compared before they splash or coil, which magnifies rounding. The honey lands in frame 7.
FRAMES = dict.fromkeys(LIQUIDS, 6) | {"explosion": 8, "honey": 8, "hourglass": 3, "snowball": 8, "raytracing": 2}


def main(folder: Path, names: list[str]) -> None:
    ctx = Context()
    for name in names or [name for name in builtin_scenes() if name not in CHAOTIC]:
        print(name, flush=True)
        work = {"samples": 4} if name == "raytracing" else {"particles": 2000 if name in LIQUIDS else 5000}
        player = Player(ctx, Scene(name), size=(192, 108), fps=10, **work)
        *_, last = player.frames(FRAMES.get(name, 20))
        Image.fromarray(last).convert("RGB").save(folder / f"{name}.png")
        np.savez(folder / f"{name}.npz", *(system.read().position for system in player.systems))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
