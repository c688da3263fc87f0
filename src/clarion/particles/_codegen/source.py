"""Writes the program that joins some kernel modules.

It declares their structs and arrays, includes their files, defines each hook as a list of calls, and ends with a
short kernel. A file declares a hook with a prototype that starts with `HOOK`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from clarion.errors import ArgumentError
from clarion.particles._codegen.module import Array, EngineModule, Instance, KernelModule, layouts
from clarion.particles._codegen.names import file_scope_names
from clarion.particles._storage.attributes import PARTICLE_FIELDS, Attribute

ROOT = Path(__file__).parents[1]
Item = TypeVar("Item")

_PRELUDE = ROOT / "_core/simd.cl", ROOT / "_core/random.cl"
_HOOK = re.compile(r"^HOOK void (\w+)\(([^)]*)\);", re.MULTILINE)
_INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
_VISIT = "visit_batch(&system_, &batch_, &backlog_, VISIT_ARGUMENTS);"

# What every kernel takes after the arrays, in order.
SHARED_BUFFERS = {
    "params": "constant Parameters *",
    "tables": "global const uint *",
    "free_counts": "global uint *",
    "allocated": "global const uint *",
}


class _ScalarHook(NamedTuple):
    """A hook that takes one particle. It is called for each lane from a hook that takes a batch."""

    within: str
    arguments: str
    use: str  # the statement that consumes `each`, the Vec of the lanes' results


_SCALAR_HOOKS = {
    "acceleration": _ScalarHook(
        "add_forces",
        "at->first + k, vec_get(&at->position, k), vec_get(&at->velocity, k), "
        "FLOAT_OF(at->age, k), FLOAT_OF(at->time, k)",
        "sum->acceleration = vec_add(sum->acceleration, each);",
    ),
    "velocity": _ScalarHook("sample_field", "vec_get(&position, k), FLOAT_OF(time, k)", "*velocity = each;"),
}


class Recipe(NamedTuple):
    """All that decides a program's text."""

    instances: Sequence[Instance]
    attributes: Sequence[Attribute]  # those beyond the standard ones
    constants: Mapping[str, int]


def arrays_of(instances: Iterable[Instance]) -> list[Array]:
    modules = _unique(each.module for each in instances)
    return [array for module in modules if isinstance(module, EngineModule) for array in module.arrays]


def write_program(
    recipe: Recipe,
    *,
    visitor: Sequence[str] = (),
    kernel: Sequence[str] = (),
    macros: Mapping[str, object] | None = None,
    visitor_names: Set[str] = frozenset(),
) -> str:
    """`visitor` has the lines that define a visitor, and `kernel` comes from `step_kernel` or `visit_kernel`.

    Users' code shares the program. So the engine's `macros` are defined again after each user's file, and the engine's
    own functions and types are renamed if they are among the `visitor_names` that a user's visitor declares.
    """
    modules = _unique(each.module for each in recipe.instances)
    own = [module for module in modules if isinstance(module, EngineModule)]
    files = _unique(module.source for module in own if module.source)
    files += [ROOT / "_output/appearance.cl"] * bool(visitor)
    texts = _unique(module.text for module in own if module.text)
    outside = _unique(module.source for module in modules if module not in own and module.source)
    parameters = _parameters(recipe, modules)
    restore = [f"#undef {name}\n#define {name} {value}" for name, value in (macros or {}).items()]
    clashes = sorted(visitor_names & _engine_names(files, [*parameters, *texts])) if visitor_names else []
    for name in clashes:
        kernel = [re.sub(rf"\b{name}\b", f"engine_{name}_", line) for line in kernel]
    release = [f"#undef {name}" for name in clashes]
    sections = {
        "": [*map(include, _PRELUDE), "#define HOOK INLINE"],
        "The visitor declares these names too.": [f"#define {name} engine_{name}_" for name in clashes],
        "The settings, as the host packs them.": parameters,
        "The arrays and buffers.": _system(recipe),
        "What a visitor is given. Fields that it does not read cost nothing.": _particle(recipe.attributes),
        "The modules' own types.": _unique(module.declarations for module in own if module.declarations),
        "The modules.": [*map(include, files), *texts, *("\n".join([include(path), *restore]) for path in outside)],
        "The hooks.": _hooks(files, recipe.instances),
        "The visitor.": [*release, *visitor, *restore, include(ROOT / "_output/visiting.cl")] if visitor else [],
        "The kernel.": kernel,
        "The code of rules, custom forces and flows.": _unique(module.epilogue for module in own if module.epilogue),
    }
    return "\n\n".join(
        "\n".join([f"// {title}"] * bool(title) + [*lines]) for title, lines in sections.items() if lines
    )


def include(path: Path) -> str:
    name = (path.relative_to(ROOT) if path.is_relative_to(ROOT) else path).as_posix()
    if re.search(r'["\r\n]', name):
        raise ArgumentError(f"{name!r}: OpenCL C cannot include a file whose path has a quotation mark or a line break")
    return f'#include "{name}"'


def _engine_names(files: Sequence[Path], generated: Sequence[str]) -> set[str]:
    """The names that the engine can give up. It keeps those of the prelude, and those that visiting.cl uses."""
    paths = {path for file in files for path in _with_headers(file)}
    paths -= {path for file in _PRELUDE for path in _with_headers(file)}
    names = {name for text in [*generated, *(p.read_text("utf-8") for p in paths)] for name in file_scope_names(text)}
    kept = {"struct", "enum", "SIMD", "Batch", "ShownBatch", "show_batch", "particle_in_lane"}
    return (names | {"System"}) - kept


def step_kernel(recipe: Recipe, *, visits: bool, has_steady_tiles: bool, defers: bool) -> list[str]:
    """With `defers`, it is the first pass of deferral.cl, and the kernel of the second follows it."""
    steady = [
        "system_ = without_ages(system_);",
        "Batch batch_;",
        "EACH_BATCH(first_, tile_) {",
        "    step_steady_batch(&system_, &batch_, first_);",
        *[f"    {_VISIT}"] * visits,
        "}",
        "close_steady_tile(&system_, &batch_);",
    ]
    spawn, step = "spawn_batch(&system_, &tile_, first_);", "step_batch(&system_, &tile_, &batch_, first_)"
    before_step = [f"    {spawn}"]
    if has_steady_tiles:
        before_step = ["    bool is_done_ = step_if_steady(&system_, &batch_, first_);", f"    if (!is_done_) {spawn}"]
        step = f"is_done_ || {step}"
    step = f"    if ({step}) {_VISIT}" if visits else f"    (void)({step});"
    loop = ["EACH_BATCH(first_, tile_) {", "    Batch batch_;", *before_step, step, "}"]
    functions = _tile_function("step_steady_tile_", steady, visits=visits) * has_steady_tiles
    functions += _tile_function("step_tile_", loop, visits=visits)
    arguments = "system_, tile_" + ", VISIT_ARGUMENTS" * visits
    if_steady = ["if (is_steady_tile(&system_)) {", f"    step_steady_tile_({arguments});", "    return;", "}"]
    screening = ["local uint in_group_;", "Screening screening_ = {grids_, false};", "tile_.screening = &screening_;"]
    body = [
        "local uint scratch_[TILE / 32];",
        "Tile tile_ = open_tile(&system_);",
        *if_steady * has_steady_tiles,
        *screening * defers,
        "take_births(&system_, &tile_, scratch_);",
        f"tile_ = step_tile_({arguments});",
        "return_freed_slots(&system_, &tile_);",
    ]
    if not defers:
        return functions + _kernel("step_particles", recipe, body, visits=visits)
    body.append("list_deferred(&tile_, deferred_count_, deferred_, &in_group_);")
    second = [
        "for (uint entry_ = get_global_id(0); entry_ < *deferred_count_; entry_ += get_global_size(0)) {",
        "    Tile tile_ = open_deferred(&system_, deferred_, entry_);",
        "    uint first_ = tile_.first;",
        "    Batch batch_;",
        step,
        "    close_deferred(&system_, &tile_);",
        "}",
    ]
    return [
        *functions,
        *_kernel("step_particles", recipe, body, "DEFERRAL_PARAMETERS", visits=visits),
        *_kernel(
            "step_deferred", recipe, _visiting(second) if visits else second, "DEFERRAL_PARAMETERS", visits=visits
        ),
    ]


def visit_kernel(recipe: Recipe, *, samples: bool) -> list[str]:
    """With `samples`, each work-item visits one batch, and the batches are `sample_spacing` slots apart."""
    visit = f"if (load_batch(&system_, &batch_, first_, 0, false)) {_VISIT}"
    if samples:
        body = ["uint first_;", "if (!open_sample(&system_, sample_spacing, &first_)) return;", "Batch batch_;", visit]
        return _kernel("visit_particles", recipe, _visiting(body), visits=True)
    loop = [
        "EACH_BATCH(each_, tile_) {",
        "    Batch batch_;",
        "    uint first_ = each_;",
        "#ifdef VISITS_BY_SLOT",
        "    if (!find_visited(&system_, &first_, VISIT_ARGUMENTS)) continue;",
        "#endif",
        f"    {visit}",
        "}",
    ]
    body = ["Tile tile_ = open_tile(&system_);", "visit_tile_(system_, tile_, VISIT_ARGUMENTS);"]
    return _tile_function("visit_tile_", loop, visits=True) + _kernel("visit_particles", recipe, body, visits=True)


def _visiting(body: list[str]) -> list[str]:
    return ["Backlog_ backlog_;", "backlog_.length = 0;", *body, "finish_visits_(&backlog_, VISIT_ARGUMENTS);"]


def _tile_function(name: str, body: list[str], *, visits: bool) -> list[str]:
    """Writes a kernel's loop over a tile as a function, as PoCL compiles a kernel's own body up to three times."""
    return [
        f"INLINE_ON_GPU Tile {name}(System_ system_, Tile tile_{', VISIT_PARAMETERS' * visits}) {{",
        *(f"    {line}" for line in [*(_visiting(body) if visits else body), "return tile_;"]),
        "}",
    ]


def _kernel(name: str, recipe: Recipe, body: list[str], *more: str, visits: bool) -> list[str]:
    """Writes a kernel. Its own names end in an underscore, which leaves all others to the visitor's parameters."""
    pointers = pointers_of(recipe)
    parameters = [f"{type}{name}_" for name, type in pointers.items()] + [*more] + ["VISIT_PARAMETERS"] * visits
    opening = f"System system_ = {{{', '.join(f'{name}_' for name in pointers)}}};"
    return [
        f"CLARION_ALREADY_VECTORISED kernel void {name}(",
        _listed(parameters, "        ") + ") {",
        *(f"    {s}" for s in [opening, *body]),
        "}",
    ]


def _parameters(recipe: Recipe, modules: Sequence[KernelModule]) -> list[str]:
    structs: dict[str, list[str]] = {}
    for module in modules:
        lines = [line for layout in layouts(module) for line in layout.declarations]
        if lines and (structs.setdefault(module.struct, lines) != lines or module.struct == "Parameters"):
            raise ArgumentError(f"KernelModule: the name {module.struct} is taken by another struct of this system")
    fields = [
        f"{each.module.struct} {each.field}{'' if each.length is None else f'[{each.length}]'};"
        for each in recipe.instances
        if each.field and (each.module.parameters or each.module.uniforms)
    ]
    constants = [f"#define {name} {value}" for name, value in recipe.constants.items()]
    return [*constants, *(_struct(*item) for item in (structs | {"Parameters": fields}).items())]


def pointers_of(recipe: Recipe) -> dict[str, str]:
    """Returns the C types of a kernel's buffers, by name and in order."""
    arrays = {array.name: f"global {array.type.name} *" for array in arrays_of(recipe.instances)}
    buffers = {
        f"{each.field}_{name}": f"global {'const ' * _only_reads(each.module)}{type.name} *"
        for each in recipe.instances
        for name, type in each.module.buffers.items()
    }
    return arrays | SHARED_BUFFERS | buffers


def _only_reads(module: KernelModule) -> bool:
    return isinstance(module, EngineModule) and not module.writes_buffers


def _system(recipe: Recipe) -> list[str]:
    pointers = pointers_of(recipe)
    # An attribute may have the name of a variable in one of the engine's kernels, so its parameter is marked.
    marked = {each.array for each in recipe.attributes}
    names = [f"{name}_" if name in marked else name for name in pointers]
    declared = [type + name for name, type in zip(names, pointers.values(), strict=True)]
    arrays = names.index("params")
    shift = "uint shift;  // from a slot of this tile to its number in the whole system; 0 unless it is sharded"
    return [
        _struct("System", [*(f"{type}{name};" for name, type in pointers.items()), shift]),
        "typedef System System_;  // for the code after the visitor, which may have a `System` of its own",
        "// A kernel that starts with one of these lists makes a System of it with STORAGE or SYSTEM.",
        _macro("STORAGE_PARAMETERS", _listed(declared[:arrays], "    ")),
        _macro("SYSTEM_PARAMETERS", _listed(["STORAGE_PARAMETERS", *declared[arrays:]], "    ")),
        f"#define STORAGE {{{', '.join(names[:arrays])}}}",
        f"#define SYSTEM {{{', '.join(names)}}}",
    ]


def _particle(attributes: Sequence[Attribute]) -> list[str]:
    fields = {each.field: each.type.name for each in (*PARTICLE_FIELDS, *attributes)}
    return [_struct("Particle", [f"{type} {name};" for name, type in fields.items()])]


def _hooks(files: Sequence[Path], instances: Sequence[Instance]) -> list[str]:
    paths = [path for file in files for path in _with_headers(file)]
    declared = {name: signature for path in paths for name, signature in _declared_hooks(path).items()}
    lines = []
    for name, signature in declared.items():
        arguments = re.findall(r"(\w+)\s*(?:,|$)", signature)
        calls = [f"    {line}" for each in instances for line in _calls(each, name, arguments)]
        head = f"HOOK void {name}({signature}) {{"
        lines += [head, *calls, "}"] if calls else [head + "}"]
    return lines


def _calls(instance: Instance, hook: str, arguments: list[str]) -> Iterator[str]:
    """A module's function takes its struct if it has one, the hook's arguments, its number and its buffers."""
    module, field = instance.module, instance.field
    first = [f"&system->params->{field}"] if module.parameters or module.uniforms else []
    last = [str(instance.number)] * (instance.number is not None) + [
        f"system->{field}_{name}" for name in module.buffers
    ]
    for name, function in module.hooks.items():
        scalar = _SCALAR_HOOKS.get(name)
        if name == hook:
            yield f"{function}({', '.join([*first, *arguments, *last])});"
        elif scalar and scalar.within == hook:
            call = f"{function}({', '.join([*first, 'system', scalar.arguments, *last])})"
            yield from ("{", "    Vec each;", f"    EACH_LANE(k) vec_set(&each, k, {call});", f"    {scalar.use}", "}")


@cache
def _with_headers(path: Path) -> list[Path]:
    """One of the engine's files, after those that it includes."""
    headers = [(path.parent / name).resolve() for name in _INCLUDE.findall(path.read_text("utf-8"))]
    return _unique([*(each for header in headers for each in _with_headers(header)), path.resolve()])


@cache
def _declared_hooks(path: Path) -> dict[str, str]:
    """The signatures of the hooks that one of the engine's files declares."""
    return {name: " ".join(signature.split()) for name, signature in _HOOK.findall(path.read_text("utf-8"))}


def _struct(name: str, fields: Sequence[str]) -> str:
    return "\n".join(["typedef struct {", *(f"    {field}" for field in fields), f"}} {name};"])


def _macro(name: str, text: str) -> str:
    return f"#define {name} \\\n" + text.replace("\n", " \\\n")


def _listed(items: Sequence[str], indent: str) -> str:
    """Joins the items with commas, three to a line."""
    return ",\n".join(indent + ", ".join(items[first : first + 3]) for first in range(0, len(items), 3))


def _unique(items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))
