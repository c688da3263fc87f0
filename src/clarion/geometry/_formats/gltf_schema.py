"""The parts of glTF 2.0's JSON that Clarion uses, for msgspec to check."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct, field

T = TypeVar("T")
Whole = Annotated[int, Meta(ge=0)]
Vec2 = tuple[float, float]
Vec3 = tuple[float, float, float]
Vec4 = tuple[float, float, float, float]


def item(items: Sequence[T], index: int, what: str) -> T:
    if index >= len(items):
        raise ValueError(f"it names {what} {index}, but has {len(items)}")
    return items[index]


class Object(Struct, rename="camel", kw_only=True):
    name: str | None = None
    extensions: dict[str, Any] = field(default_factory=dict)


class Buffer(Object):
    uri: str | None = None


class BufferView(Object):
    buffer: Whole
    byte_length: Whole
    byte_offset: Whole = 0
    byte_stride: Whole = 0


class Meshopt(BufferView, kw_only=True):
    count: Whole
    mode: Literal["ATTRIBUTES", "TRIANGLES", "INDICES"]
    filter: Literal["NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR"] = "NONE"


class SparsePart(Object):
    buffer_view: Whole
    byte_offset: Whole = 0
    component_type: Literal[5121, 5123, 5125] = 5125


class Sparse(Object):
    count: Whole
    indices: SparsePart
    values: SparsePart


class Accessor(Object):
    component_type: Literal[5120, 5121, 5122, 5123, 5124, 5125, 5126]
    count: Whole
    type: Literal["SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"]
    buffer_view: Whole | None = None
    byte_offset: Whole = 0
    normalized: bool = False
    sparse: Sparse | None = None


class Draco(Object):
    buffer_view: Whole
    attributes: dict[str, Whole]


class Primitive(Object):
    attributes: dict[str, Whole | None]
    indices: Whole | None = None
    material: Whole | None = None
    mode: Literal[0, 1, 2, 3, 4, 5, 6] = 4
    targets: tuple[dict[str, Whole | None], ...] = ()


class Mesh(Object):
    primitives: tuple[Primitive, ...] = ()
    weights: tuple[float, ...] = ()


class Node(Object):
    children: tuple[Whole, ...] = ()
    mesh: Whole | None = None
    skin: Whole | None = None
    matrix: Annotated[tuple[float, ...], Meta(min_length=16, max_length=16)] | None = None
    translation: Vec3 = (0, 0, 0)
    rotation: Vec4 = (0, 0, 0, 1)
    scale: Vec3 = (1, 1, 1)
    weights: tuple[float, ...] = ()


class Instancing(Object):
    attributes: dict[str, Whole]


class Scene(Object):
    nodes: tuple[Whole, ...] = ()


class Skin(Object):
    joints: tuple[Whole, ...]
    inverse_bind_matrices: Whole | None = None


class Image(Object):
    uri: str | None = None
    buffer_view: Whole | None = None


class Sampler(Object):
    mag_filter: int | None = None
    wrap_s: Literal[10497, 33071, 33648] = 10497
    wrap_t: Literal[10497, 33071, 33648] = 10497


class Texture(Object):
    sampler: Whole | None = None
    source: Whole | None = None


class TextureInfo(Object):
    index: Whole
    tex_coord: Whole = 0


class TextureTransform(Object):
    offset: Vec2 = (0, 0)
    rotation: float = 0
    scale: Vec2 = (1, 1)
    tex_coord: Whole | None = None


class MetallicRoughness(Object):
    base_color_factor: Vec4 = (1, 1, 1, 1)
    base_color_texture: TextureInfo | None = None


class SpecularGlossiness(Object):
    diffuse_factor: Vec4 = (1, 1, 1, 1)
    diffuse_texture: TextureInfo | None = None


class Material(Object):
    pbr_metallic_roughness: MetallicRoughness = field(default_factory=MetallicRoughness)
    emissive_factor: Vec3 = (0, 0, 0)
    emissive_texture: TextureInfo | None = None
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: float = 0.5


class Target(Object):
    path: str
    node: Whole | None = None


class Channel(Object):
    sampler: Whole
    target: Target


class AnimationSampler(Object):
    input: Whole
    output: Whole
    interpolation: Literal["LINEAR", "STEP", "CUBICSPLINE"] = "LINEAR"


class Animation(Object):
    channels: tuple[Channel, ...] = ()
    samplers: tuple[AnimationSampler, ...] = ()


class Document(Object):
    scene: Whole = 0
    scenes: tuple[Scene, ...] = ()
    nodes: tuple[Node, ...] = ()
    meshes: tuple[Mesh, ...] = ()
    skins: tuple[Skin, ...] = ()
    accessors: tuple[Accessor, ...] = ()
    buffer_views: tuple[BufferView, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    materials: tuple[Material, ...] = ()
    textures: tuple[Texture, ...] = ()
    images: tuple[Image, ...] = ()
    samplers: tuple[Sampler, ...] = ()
    animations: tuple[Animation, ...] = ()
