"""A particle engine whose model, emitters, forces and colliders are fused into one kernel."""

from clarion.fields.meshing import Meshing
from clarion.particles._codegen.module import KernelModule
from clarion.particles._colliders.colliders import BoxCollider, Collider, PlaneCollider, SphereCollider
from clarion.particles._colliders.mesh_collider import MeshCollider
from clarion.particles._core.model import Model
from clarion.particles._core.solver import Solver, Step
from clarion.particles._core.system import System
from clarion.particles._core.world import World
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
from clarion.particles._events.emitter import EventEmitter
from clarion.particles._events.reader import EventReader, Events
from clarion.particles._forces.custom import CustomForce
from clarion.particles._forces.forces import Attractor, CurlNoise, Drag, Force, Gravity, Vortex, Wind
from clarion.particles._forces.goal import Goal
from clarion.particles._output.appearance import Appearance
from clarion.particles._output.reading import State
from clarion.particles._output.visitor import Visitor
from clarion.particles._regions.region import Region
from clarion.particles._rules.pairs.rule import PairRule
from clarion.particles._rules.rule import Rule
from clarion.particles._solvers.ballistic import Ballistic
from clarion.particles._solvers.boids.model import Flock
from clarion.particles._solvers.flow.models import Flow, Lorenz
from clarion.particles._solvers.gas.links.drag import GasDrag
from clarion.particles._solvers.gas.links.emitter import ParticleEmitter
from clarion.particles._solvers.gas.model import Gas
from clarion.particles._solvers.liquid.model import Liquid
from clarion.particles._solvers.mpm.model import Jelly, Sand, Snow
from clarion.particles._solvers.sph.model import Fluid
from clarion.particles._solvers.whitewater.model import Whitewater
from clarion.particles._storage.attributes import Attribute
from clarion.particles.volumes.volume import Volume

__all__ = [
    "Appearance",
    "Attractor",
    "Attribute",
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
    "EventEmitter",
    "EventReader",
    "Events",
    "Flock",
    "Flow",
    "Fluid",
    "Force",
    "Gas",
    "GasDrag",
    "Goal",
    "Gravity",
    "HoseEmitter",
    "Jelly",
    "KernelModule",
    "Liquid",
    "Lorenz",
    "MeshCollider",
    "MeshEmitter",
    "Meshing",
    "Model",
    "PairRule",
    "ParticleEmitter",
    "PictureEmitter",
    "PlaneCollider",
    "PointEmitter",
    "Region",
    "RingEmitter",
    "Rule",
    "Sand",
    "ShellEmitter",
    "Snow",
    "Solver",
    "SphereCollider",
    "State",
    "Step",
    "System",
    "Visitor",
    "Volume",
    "Vortex",
    "Whitewater",
    "Wind",
    "World",
]
