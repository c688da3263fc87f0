"""FBX as text, which Blender cannot write. tests/blender/test_importers.py covers binary files."""

import importlib.util

import numpy as np
import pytest

from clarion.errors import FileError
from clarion.geometry import Animation, Mesh

# A red, concave quad in centimetres, offset from its node. In a second, the node moves 2 m along X.
TEXT = """; FBX 7.4.0 project file
FBXHeaderExtension:  {
    FBXVersion: 7400
}
GlobalSettings:  {
    Properties70:  {
        P: "UpAxis", "int", "Integer", "",1
        P: "UpAxisSign", "int", "Integer", "",1
        P: "FrontAxis", "int", "Integer", "",2
        P: "FrontAxisSign", "int", "Integer", "",FRONT
        P: "CoordAxis", "int", "Integer", "",0
        P: "CoordAxisSign", "int", "Integer", "",1
        P: "UnitScaleFactor", "double", "Number", "",1
    }
}
Objects:  {
    Geometry: 1, "Geometry::", "Mesh" {
        Vertices: *12 {
            a: 0,0,0,200,100,0,400,0,0,200,400,0
        }
        PolygonVertexIndex: *4 {
            a: 0,1,2,-4
        }
    }
    Model: 2, "Model::dart", "Mesh" {
        Properties70:  {
            P: "GeometricTranslation", "Vector3D", "Vector", "",0,0,100
            P: "Lcl Translation", "Lcl Translation", "", "A",0,0,0
        }
    }
    Material: 3, "Material::rouge foncé", "" {
        ShadingModel: "lambert"
        Properties70:  {
            P: "DiffuseColor", "Color", "", "A",0.5,0,0
            P: "TransparencyFactor", "Number", "", "A",1
        }
    }
    AnimationStack: 4, "AnimStack::Slide", "" {
    }
    AnimationLayer: 5, "AnimLayer::Base", "" {
    }
    AnimationCurveNode: 6, "AnimCurveNode::T", "" {
    }
    AnimationCurve: 7, "AnimCurve::", "" {
        KeyTime: *2 {
            a: 0,46186158000
        }
        KeyValueFloat: *2 {
            a: 0,200
        }
        KeyAttrFlags: *1 {
            a: 4
        }
        KeyAttrDataFloat: *4 {
            a: 0,0,0,0
        }
        KeyAttrRefCount: *1 {
            a: 2
        }
    }
}
Connections:  {
    C: "OO",2,0
    C: "OO",1,2
    C: "OO",3,2
    C: "OO",5,4
    C: "OO",6,5
    C: "OP",6,2, "Lcl Translation"
    C: "OP",7,6, "d|X"
}
"""


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "un modèle.FBX").write_text(TEXT.replace("FRONT", "1"), "latin-1")
    return path


@pytest.mark.parametrize("front", [1, -1])
def test_units_axes_handedness_and_colour(path, front):
    path.write_text(TEXT.replace("FRONT", str(front)), "latin-1")
    mesh = Mesh.load(path)
    assert mesh.bounds.tolist() == [[0, -front, 0], [4, -front, 4]]
    a, b, c = mesh.vertices[mesh.triangles].swapaxes(0, 1)
    assert (np.cross(b - a, c - a) / 2).tolist() == [[0, -3 * front, 0]] * 2
    assert np.rint(mesh.colors * 255).tolist() == [[188, 0, 0, 255]] * 4


def test_a_clip_plays(path):
    animation = Animation(path, "Slide", up="z")
    assert animation.duration == 1 and animation.at(0.25).vertices[0] == pytest.approx([0.5, 0, 1])


@pytest.mark.parametrize(
    "text",
    ["a shopping list", TEXT.replace("2,-4", "2,-9"), TEXT[: TEXT.index("200,400")]],
    ids=["other", "index", "cut short"],
)
def test_damaged_files(path, text):
    path.write_text(text.replace("FRONT", "1"), "latin-1")
    with pytest.raises(FileError, match="it is damaged, or is not FBX"):
        Mesh.load(path)


def test_a_crash_in_the_reader_is_an_error(path, tmp_path, monkeypatch):
    (tmp_path / "ufbx.py").write_text("import os\nos._exit(70)")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(FileError, match="the FBX reader ended with status 70"):
        Mesh.load(path)


def test_without_ufbx_the_error_says_so(path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(FileError, match="FBX needs the ufbx package"):
        Mesh.load(path)
