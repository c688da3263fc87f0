"""STL, read by trimesh."""

import io
import re

import numpy as np

from clarion.geometry._formats.source import Source
from clarion.geometry._model import Model, Part
from clarion.geometry._shape import triangle_shape


def read(source: Source) -> Model:
    from trimesh.exchange.stl import load_stl

    data = source.path.read_bytes()
    if len(data) != 84 + 50 * int.from_bytes(data[80:84], "little"):
        # trimesh takes words in a solid's name for keywords, trips over normals such as -nan(ind), which are of no use
        # here, and drops a last solid that has no end.
        lines = data.decode("utf-8-sig", "replace").lower().splitlines()
        text = re.sub(r"(?m)^[ \t]*((?:end)?solid|facet).*", r"\1", "\n".join(lines))
        if text.rfind("endsolid") <= text.rfind("vertex"):
            raise ValueError("it is cut short, or is not an STL file")
        data = text.encode()
    loaded = load_stl(io.BytesIO(data))
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return Model([Part(triangle_shape(each["vertices"], np.asarray(each["faces"], np.int64))) for each in solids])
