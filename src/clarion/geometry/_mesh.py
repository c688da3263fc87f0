"""A triangle mesh that never changes once made."""

import math
import numbers
import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.color import to_linear, to_srgb
from clarion.errors import ArgumentError
from clarion.files import as_path
from clarion.geometry._files import Placement, read_model, rest_vertices, tell_warnings
from clarion.geometry._formats.source import MAX_COUNT, Source
from clarion.geometry._model import TO_Z_UP
from clarion.geometry._primitives import PRIMITIVES
from clarion.geometry._texture import Texture

MAX_DETAIL = 1024


class Mesh:
    """Vertices, triangles and optional vertex colours, copied and read-only.

    A triangle faces the side from which its corners run anticlockwise. Colours are RGB or RGBA,
    as sRGB floats from 0 to 1 or as bytes. A mesh without triangles is a cloud of points.

    `textures` multiply the colours, in linear light. They need `uv`, a row for each vertex, with v pointing up.
    `texture_indices` gives each triangle's texture, or -1 for none. Leave it out when one texture covers them all.

    `normals` and `velocities` have a row for each vertex, as those of a liquid's surface do.
    """

    PRIMITIVES: ClassVar[tuple[str, ...]] = tuple(PRIMITIVES)
    _normals: NDArray[np.float32] | None = None
    _velocities: NDArray[np.float32] | None = None

    def __init__(
        self,
        vertices: ArrayLike,
        triangles: ArrayLike,
        colors: ArrayLike | None = None,
        *,
        uv: ArrayLike | None = None,
        textures: Sequence[Texture] = (),
        texture_indices: ArrayLike | None = None,
        normals: ArrayLike | None = None,
        velocities: ArrayLike | None = None,
    ) -> None:
        self._vertices = _checked_vertices(vertices)
        self._triangles = _checked_triangles(triangles, len(self._vertices))
        self._surface = _Surface(self._triangles, len(self._vertices), colors, uv, textures, texture_indices)
        if normals is not None:
            self._normals = _checked_normals(normals, len(self._vertices))
        if velocities is not None:
            self._velocities = _checked_vectors("velocities", velocities, 3, len(self._vertices))

    @classmethod
    def load(cls, path: str | os.PathLike[str], up: str | None = None, size: float | None = None) -> "Mesh":
        """Reads an OBJ, STL, PLY, glTF, GLB or FBX file, and joins all its objects.

        `up` names the file's upward axis, which is turned to +Z. By default it is "y" for glTF, what an FBX file says,
        and otherwise "z". `size` centres the mesh on the origin, and scales its longest side to that length.

        Concave faces are cut into triangles that cover them exactly, and mirrored objects still face outwards. A vertex
        is repeated where its faces differ in colour or texture coordinates. Lines and points are left out if the file
        has faces, though a PLY file keeps its loose vertices.

        These are left out with a `ClarionWarning`: missing or damaged materials and textures, a cloud's points that are
        not finite, NURBS surfaces, and faces with fewer than three corners. Coordinates that are too large for float32,
        as a survey's are, are rounded with a warning. With `size`, they are centred first and lose nothing.

        | Format | Besides the shape, it reads |
        |---|---|
        | glTF 2.0, GLB | the default scene's colours and textures |
        | FBX | colours, and embedded or separate textures |
        | OBJ with MTL | vertex colours, including ZBrush's; `Kd`, `d`, and `map_Kd` with `-o`, `-s` and `-clamp` |
        | PLY | vertex or face colours, named `red`, `diffuse_red` or `r`; a `TextureFile` |
        | STL | nothing |

        FBX, PLY and STL may be binary or text. FBX needs the ufbx package, and its lengths are converted to metres.

        **Colours** are the material's colour, times the texture, times the vertex colour. Other maps, such as normals
        and roughness, are not read.

        - Materials' colours and glTF's vertex colours are linear. Other vertex colours and all textures are sRGB.
        - In OBJ and FBX, a texture replaces the material's colour.
        - A texture's alpha counts only if its material asks for transparency.
        - A black glTF material that emits light takes its emissive colour.
        - A texture is sought at the path that the file gives, then beside the file, and then in a `textures` folder
          beside or above it.

        **glTF extensions**

        - Draco, meshopt and quantised meshes are unpacked.
        - `KHR_texture_transform`, `EXT_texture_webp`, `EXT_mesh_gpu_instancing` and `KHR_node_visibility` are applied.
        - Khronos's extensions for lights, shading and material variants are accepted. Only the default material's base
          or diffuse colour is used.
        - A file that requires any other extension, such as `KHR_texture_basisu`, is refused.
        """
        source = Source(as_path("Mesh.path", path))
        check_placement(up, size)
        with source.reading():
            model = read_model(source)
            mesh = cls(rest_vertices(source, model, up, size)[0], **model.mesh_arguments())
        tell_warnings(source)
        return mesh

    @classmethod
    def primitive(cls, name: str, detail: int = 64, *, up: str | None = None, size: float | None = None) -> "Mesh":
        """One of `Mesh.PRIMITIVES`, centred, with a longest side of 1 and `detail` segments to a circle."""
        if not isinstance(name, str) or name not in PRIMITIVES:
            raise ArgumentError(f"Mesh.name: expected one of {', '.join(PRIMITIVES)}, got {name!r}")
        if not isinstance(detail, numbers.Integral) or not 4 <= detail <= MAX_DETAIL:
            raise ArgumentError(f"Mesh.detail: expected a whole number from 4 to {MAX_DETAIL}, got {detail!r}")
        check_placement(up, size)
        mesh = cls(*PRIMITIVES[name](int(detail)))
        placement = Placement.of(mesh.vertices, TO_Z_UP[(up or "z").lower()], size or 1.0)
        return mesh.with_vertices(placement.apply(mesh.vertices))

    def with_vertices(self, vertices: ArrayLike) -> "Mesh":
        """The same triangles, colours and textures, shared, over as many new positions. Normals are worked out anew."""
        moved = _checked_vertices(vertices)
        if len(moved) != len(self._vertices):
            raise ArgumentError(f"Mesh.vertices: expected the mesh's {len(self._vertices):,}, got {len(moved):,}")
        mesh = object.__new__(type(self))
        mesh._vertices, mesh._triangles, mesh._surface = moved, self._triangles, self._surface
        return mesh

    @property
    def vertices(self) -> NDArray[np.float32]:
        """Positions, (n, 3)."""
        return self._vertices

    @property
    def triangles(self) -> NDArray[np.uint32]:
        """Indices of each triangle's corners, (m, 3)."""
        return self._triangles

    @property
    def velocities(self) -> NDArray[np.float32] | None:
        """Each vertex's velocity in m/s, (n, 3), or None."""
        return self._velocities

    @property
    def colors(self) -> NDArray[np.float32] | None:
        """RGBA from 0 to 1 for each vertex, (n, 4), or None. It includes the textures, sampled at the vertices."""
        return self._surface.colors

    @property
    def base_colors(self) -> NDArray[np.float32] | None:
        """The vertex colours that the textures multiply, (n, 4), or None for white."""
        return self._surface.base_colors

    @property
    def uv(self) -> NDArray[np.float32] | None:
        """Texture coordinates, (n, 2), or None. (0, 0) is a texture's bottom left corner."""
        return self._surface.uv

    @property
    def textures(self) -> tuple[Texture, ...]:
        """The pictures that `texture_indices` refers to."""
        return self._surface.textures

    @property
    def texture_indices(self) -> NDArray[np.int32] | None:
        """Each triangle's texture or -1, (m,). It is None when there are no textures."""
        return self._surface.texture_indices

    def colors_at(self, triangles: ArrayLike, barycentric: ArrayLike) -> NDArray[np.float32]:
        """sRGB RGBA at points, each given by a triangle's index and the weights of that triangle's three corners."""
        which, weights = np.asarray(triangles), _rows("barycentric", barycentric, (3,))
        if which.shape != (len(weights),) or (which.size and which.dtype.kind not in "iu"):
            raise ArgumentError(f"Mesh.triangles: expected {len(weights)} indices, got {which.dtype} of {which.shape}")
        stray = which[(which < 0) | (which >= len(self._triangles))]
        if stray.size:
            raise ArgumentError(f"Mesh.triangles: there is no triangle {stray[0]} among {len(self._triangles)}")
        if not np.isfinite(weights).all():
            raise ArgumentError("Mesh.barycentric: expected finite numbers")
        return self._surface.colors_at(which.astype(np.intp), weights)

    @cached_property
    def bounds(self) -> NDArray[np.float32]:
        """The low and the high corner of the enclosing box, (2, 3)."""
        return _frozen(np.stack([self._vertices.min(axis=0), self._vertices.max(axis=0)]), np.float32)

    @cached_property
    def closed(self) -> bool:
        """Whether it has triangles, and an even number share each edge once vertices at one position are joined."""
        places, place_of = self._welded()
        starts = place_of[self._triangles].astype(np.int64)
        ends = np.roll(starts, 1, axis=1)
        edges = (np.minimum(starts, ends) * len(places) + np.maximum(starts, ends))[starts != ends]
        return bool(edges.size) and not (np.unique(edges, return_counts=True)[1] % 2).any()

    @cached_property
    def vertex_normals(self) -> NDArray[np.float32]:
        """Unit normals, (n, 3): those that were given, or else those of the triangles.

        The latter are shared by vertices at one position, and are +Z where no triangle gives a direction.
        """
        if self._normals is not None:
            return self._normals
        places, place_of = self._welded()
        corners = self._vertices.astype(np.float64)[self._triangles]
        ahead, behind = np.roll(corners, -1, axis=1) - corners, np.roll(corners, 1, axis=1) - corners
        facing = np.cross(ahead[:, 0], behind[:, 0])
        twice_area = np.linalg.norm(facing, axis=1, keepdims=True)
        facing /= np.maximum(twice_area, 1e-300)
        # Weighting by the corner's angle makes the result independent of how a face was cut into triangles.
        angles = np.arctan2(twice_area, (ahead * behind).sum(axis=2))
        owners = place_of[self._triangles].ravel()
        sums = np.stack([np.bincount(owners, (angles * facing[:, [k]]).ravel(), len(places)) for k in range(3)], axis=1)
        length = np.linalg.norm(sums, axis=1, keepdims=True)
        return _frozen(np.where(length > 1e-9, sums / np.maximum(length, 1e-9), (0, 0, 1))[place_of], np.float32)

    def __repr__(self) -> str:
        return f"<Mesh of {len(self._vertices):,} vertices and {len(self._triangles):,} triangles>"

    def _welded(self) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """The different positions, and which of them each vertex has. Files repeat vertices at seams."""
        # Adding zero turns -0.0 into 0.0, so that equal positions have equal bytes.
        places, place_of = np.unique((self._vertices + np.float32(0)).view("V12").ravel(), return_inverse=True)
        return places, place_of


class _Surface:
    """The colours and textures of a mesh, which all its poses share."""

    def __init__(
        self,
        triangles: NDArray[np.uint32],
        vertex_count: int,
        colors: ArrayLike | None,
        uv: ArrayLike | None,
        textures: Sequence[Texture],
        texture_indices: ArrayLike | None,
    ) -> None:
        if not isinstance(textures, Sequence) or not all(isinstance(texture, Texture) for texture in textures):
            raise ArgumentError(f"Mesh.textures: expected a list of Texture, got {type(textures).__name__}")
        if textures and uv is None:
            raise ArgumentError("Mesh.uv: textures need coordinates for each vertex")
        self._triangles = triangles
        self.base_colors = None if colors is None else _checked_colors(colors, vertex_count)
        self.uv = None if uv is None else _checked_vectors("uv", uv, 2, vertex_count)
        self.textures = tuple(textures)
        self.texture_indices = _checked_texture_indices(texture_indices, len(triangles), len(textures))

    @cached_property
    def colors(self) -> NDArray[np.float32] | None:
        if self.uv is None or self.texture_indices is None:
            return self.base_colors
        indices = np.full(len(self.uv), -1)
        indices[self._triangles] = self.texture_indices[:, None]
        light = np.ones((len(self.uv), 4)) if self.base_colors is None else to_linear(self.base_colors)
        return self._textured(light, self.uv, indices)

    def colors_at(self, triangles: NDArray[np.intp], weights: NDArray[Any]) -> NDArray[np.float32]:
        corners = self._triangles[triangles]
        light = np.ones((len(corners), 4))
        if self.base_colors is not None:
            light = np.einsum("nk,nkc->nc", weights, to_linear(self.base_colors[corners]))
        if self.uv is None or self.texture_indices is None:
            return _frozen(to_srgb(light), np.float32)
        return self._textured(
            light, np.einsum("nk,nkc->nc", weights, self.uv[corners]), self.texture_indices[triangles]
        )

    def _textured(self, light: NDArray[Any], uv: NDArray[Any], indices: NDArray[Any]) -> NDArray[np.float32]:
        for index, texture in enumerate(self.textures):
            covered = indices == index
            light[covered] *= texture._linear_at(uv[covered])
        return _frozen(to_srgb(light), np.float32)


def check_placement(up: object, size: object, owner: str = "Mesh") -> None:
    if up is not None and not (isinstance(up, str) and up.lower() in TO_Z_UP):
        raise ArgumentError(f"{owner}.up: expected one of {', '.join(TO_Z_UP)}, got {up!r}")
    if size is not None and (
        isinstance(size, bool) or not isinstance(size, numbers.Real) or not 0 < float(size) < math.inf
    ):
        raise ArgumentError(f"{owner}.size: expected a number above 0, got {size!r}")


def _rows(name: str, value: ArrayLike, widths: tuple[int, ...]) -> NDArray[Any]:
    expected = f"Mesh.{name}: expected rows of {' or '.join(map(str, widths))} numbers"
    try:
        rows = np.asarray(value)
    except ValueError:
        raise ArgumentError(f"{expected}, got rows of unequal length") from None
    if rows.size == 0:
        return np.zeros((0, widths[0]), np.uint32)
    if rows.dtype.kind not in "fiu" or rows.ndim != 2 or rows.shape[1] not in widths:
        raise ArgumentError(f"{expected}, got {rows.dtype} of shape {rows.shape}")
    if len(rows) > MAX_COUNT:
        raise ArgumentError(f"Mesh.{name}: expected at most {MAX_COUNT:,}, got {len(rows):,}")
    return rows


def _checked_vertices(value: ArrayLike) -> NDArray[np.float32]:
    vertices = _frozen(_rows("vertices", value, (3,)), np.float32)
    if not len(vertices):
        raise ArgumentError("Mesh.vertices: the mesh is empty")
    if not np.isfinite(vertices).all():
        row = int(np.argmin(np.isfinite(vertices).all(axis=1)))
        raise ArgumentError(f"Mesh.vertices: vertex {row} is not finite: {vertices[row].tolist()}")
    return vertices


def _checked_triangles(value: ArrayLike, vertex_count: int) -> NDArray[np.uint32]:
    triangles = _rows("triangles", value, (3,))
    if triangles.dtype.kind == "f":
        raise ArgumentError(f"Mesh.triangles: expected whole numbers, got {triangles.dtype}")
    stray = triangles[(triangles < 0) | (triangles >= vertex_count)]
    if stray.size:
        raise ArgumentError(f"Mesh.triangles: a triangle names vertex {stray[0]}, but there are {vertex_count}")
    return _frozen(triangles, np.uint32)


def _checked_colors(value: ArrayLike, vertex_count: int) -> NDArray[np.float32]:
    given = _rows("colors", value, (3, 4))
    if len(given) != vertex_count:
        raise ArgumentError(f"Mesh.colors: expected one for each of {vertex_count} vertices, got {len(given)}")
    colors = np.ones((vertex_count, 4))
    colors[:, : given.shape[1]] = given / 255 if given.dtype == np.uint8 else given
    if not ((colors >= 0) & (colors <= 1)).all():
        raise ArgumentError("Mesh.colors: expected numbers from 0 to 1, or an array of uint8")
    return _frozen(colors, np.float32)


def _checked_vectors(name: str, value: ArrayLike, width: int, vertex_count: int) -> NDArray[np.float32]:
    rows = _frozen(_rows(name, value, (width,)), np.float32)
    if len(rows) != vertex_count:
        raise ArgumentError(f"Mesh.{name}: expected a row for each of {vertex_count} vertices, got {len(rows)}")
    if not np.isfinite(rows).all():
        raise ArgumentError(f"Mesh.{name}: expected finite numbers")
    return rows


def _checked_normals(value: ArrayLike, vertex_count: int) -> NDArray[np.float32]:
    normals = _checked_vectors("normals", value, 3, vertex_count).astype(np.float64)
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    if not lengths.all():
        raise ArgumentError(f"Mesh.normals: that of vertex {lengths.argmin()} has no length")
    return _frozen(normals / lengths, np.float32)


def _checked_texture_indices(value: ArrayLike | None, count: int, texture_count: int) -> NDArray[np.int32] | None:
    if value is None and texture_count > 1:
        raise ArgumentError(f"Mesh.texture_indices: needed to choose among {texture_count} textures")
    if value is None:
        return _frozen(np.zeros(count), np.int32) if texture_count else None
    indices = np.asarray(value)
    if indices.shape != (count,) or (count and indices.dtype.kind not in "iu"):
        raise ArgumentError(
            f"Mesh.texture_indices: expected {count} whole numbers, got {indices.dtype} of shape {indices.shape}"
        )
    stray = indices[(indices < -1) | (indices >= texture_count)]
    if stray.size:
        raise ArgumentError(f"Mesh.texture_indices: a triangle names texture {stray[0]}, but there are {texture_count}")
    return _frozen(indices, np.int32) if texture_count else None


def _frozen(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    with np.errstate(over="ignore"):  # Overflow gives infinity, which the constructor reports.
        copy: NDArray[Any] = np.array(array, dtype, order="C")
    copy.flags.writeable = False
    return copy
