"""The scene that is made up to show a mesh file."""

from pathlib import Path

from clarion.geometry import Mesh
from clarion.geometry.reading import SUFFIXES
from clarion.render import Floor, MeshSolid, Solid
from clarion.scene._file.document import Table

_CLAY = "#dc6c30"
_GAP = 1e-4  # metres above the floor, so that a flat underside does not coincide with it

SETTINGS: Table = {
    "fps": 30,
    "duration": 6,
    "camera": {"azimuth": 55, "elevation": 18, "fov": 30},
    "light": {"azimuth": 5, "sun": 1.25, "sky": "#6c7c98", "horizon": "#d0d3d8"},
}


def is_mesh_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def solids(path: Path, up: str | None) -> list[Solid]:
    """The mesh, 1 m across whatever its units, standing on a floor."""
    mesh = Mesh.load(path, up, size=1)
    color = _CLAY if mesh.colors is None else "#ffffff"
    return [
        MeshSolid(mesh, position=(0, 0, _GAP - mesh.bounds[0, 2]), color=color, roughness=0.25, crease=50),
        Floor(color="#c8c8c8", fade=5),
    ]
