import base64
import json

import numpy as np
import pytest

COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}


class Gltf:
    """A glTF file in the making. `tree` is its JSON, which starts with one node that shows mesh 0."""

    def __init__(self, path):
        self.path, self.data = path, b""
        self.tree = {"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}]}

    def add(self, name, /, **item):
        self.tree.setdefault(name, []).append(item)
        return len(self.tree[name]) - 1

    def view(self, data, **more):
        start = len(self.data)
        self.data += bytes(data) + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **more)

    def accessor(self, rows, dtype="float32", **more):
        rows = np.array(rows, dtype).reshape(len(rows), -1)
        kind = {1: "SCALAR", 16: "MAT4"}.get(rows.shape[1], f"VEC{rows.shape[1]}")
        more = {"bufferView": self.view(rows.tobytes())} | more
        return self.add("accessors", componentType=COMPONENTS[dtype], count=len(rows), type=kind, **more)

    def mesh(self, positions=((0, 0, 0), (1, 0, 0), (0, 1, 0)), attributes=(), **primitive):
        position = positions if isinstance(positions, int) else self.accessor(positions)
        return self.add("meshes", primitives=[{"attributes": {"POSITION": position, **dict(attributes)}, **primitive}])

    def clip(self, name, path, times, values, interpolation="LINEAR", node=0):
        sampler = {"input": self.accessor(times), "output": self.accessor(values), "interpolation": interpolation}
        channel = {"sampler": 0, "target": {"node": node, "path": path}}
        self.add("animations", name=name, samplers=[sampler], channels=[channel])

    def save(self, **tree):
        uri = "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        self.path.write_text(json.dumps({"buffers": [{"uri": uri, "byteLength": len(self.data)}]} | self.tree | tree))
        return self.path


@pytest.fixture
def gltf(tmp_path):
    return Gltf(tmp_path / "model.gltf")
