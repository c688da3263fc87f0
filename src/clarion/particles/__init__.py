"""A particle engine whose model, emitters, forces and colliders are fused into one kernel."""

from clarion.particles._appearance import Appearance
from clarion.particles._colliders import BoxCollider, Collider, PlaneCollider, SphereCollider
from clarion.particles._crowd_models import Flock, Fluid
from clarion.particles._emitters import (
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
from clarion.particles._forces import Attractor, CurlNoise, CustomForce, Drag, Force, Gravity, Vortex, Wind
from clarion.particles._mesh_collider import MeshCollider
from clarion.particles._models import Ballistic, Flow, Lorenz, Model
from clarion.particles._reading import State
from clarion.particles._system import System
from clarion.particles._table_emitters import MeshEmitter, PictureEmitter
from clarion.particles._visitor import Visitor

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
