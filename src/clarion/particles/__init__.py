"""A particle engine whose model, emitters, forces and colliders are fused into one kernel."""

from clarion.particles._colliders.colliders import BoxCollider, Collider, PlaneCollider, SphereCollider
from clarion.particles._colliders.mesh_collider import MeshCollider
from clarion.particles._core.model import Ballistic, Flow, Lorenz, Model
from clarion.particles._core.system import System
from clarion.particles._emitters.emitters import (
    BallEmitter,
    BoxEmitter,
    ConeEmitter,
    DiscEmitter,
    Emitter,
    HoseEmitter,
    PointEmitter,
    RingEmitter,
    ShellEmitter,
)
from clarion.particles._emitters.table_emitters import MeshEmitter, PictureEmitter
from clarion.particles._forces.forces import Attractor, CurlNoise, CustomForce, Drag, Force, Gravity, Vortex, Wind
from clarion.particles._output.appearance import Appearance
from clarion.particles._output.reading import State
from clarion.particles._output.visitor import Visitor
from clarion.particles._solvers.neighbours.model import Flock, Fluid

__all__ = [
    "Appearance",
    "Attractor",
    "BallEmitter",
    "Ballistic",
    "BoxCollider",
    "BoxEmitter",
    "Collider",
    "ConeEmitter",
    "CurlNoise",
    "CustomForce",
    "DiscEmitter",
    "Drag",
    "Emitter",
    "Flock",
    "Flow",
    "Fluid",
    "Force",
    "Gravity",
    "HoseEmitter",
    "Lorenz",
    "MeshCollider",
    "MeshEmitter",
    "Model",
    "PictureEmitter",
    "PlaneCollider",
    "PointEmitter",
    "RingEmitter",
    "ShellEmitter",
    "SphereCollider",
    "State",
    "System",
    "Visitor",
    "Vortex",
    "Wind",
]
