"""Lists the names that a release promises to keep, and finds those that have since gone.

At a release, store its listings, which are never edited afterwards:

    python tools/released_names.py > tests/released/VERSION/names.txt
    .venv-blender/bin/python tools/released_names.py EXTENSION.zip tests/released/VERSION/blender.txt

A line is a subject, then " : " and its arguments as in a Python signature. A trailing "=" marks one that is optional.
Flags, scene keys, choices and Blender's settings are written as keyword arguments.
"""

import ast
import functools
import importlib
import inspect
import os
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Literal, get_args, get_origin

PACKAGES = [
    "",
    ".algorithms",
    ".cli",
    ".compute",
    ".geometry",
    ".gl",
    ".notebook",
    ".particles",
    ".records",
    ".render",
    ".scene",
    ".types",
]
# Only Clarion makes these, so their constructors are no promise.
MADE_FOR_USERS = {
    "Buffer", "Device", "Event", "EventReader", "Events", "Image", "Kernel", "Launch", "MemoryMap", "Profile",
    "Program", "ReadEvent", "Sampler", "Shared", "Step", "UserEvent", "Viewer", "Volume",
}  # fmt: skip
PROTOCOLS = {"__array__", "__call__", "__enter__", "__getitem__", "__iter__", "__len__", "_repr_png_"}


def keywords(names, required=()):
    return ["*", *(name if name in required else f"{name}=" for name in names)]


def arguments(function):
    """Without `self`, annotations or the defaults' values."""
    parameters = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(parameters))[1:-1].replace("Ellipsis", "").replace(",", "").split()


@functools.cache
def instance_attributes(cls):
    """The names that a class's methods set on `self`."""
    return {
        node.attr
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(cls))))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
    }


def class_listing(path, cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("clarion.")]
    has_constructor = inspect.isfunction(cls.__init__) and cls.__name__ not in MADE_FOR_USERS
    yield path, arguments(cls.__init__) if has_constructor else []
    bases = [base.__name__ for base in cls.__mro__[1:-1] if base.__module__ == "builtins" or is_exported(base)]
    if bases:
        yield f"{path} bases", keywords(bases)
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base), *instance_attributes(base))}
    for name in sorted(names):
        if name in PROTOCOLS and getattr(cls, name):  # None turns a protocol off
            yield f"{path}.{name}", arguments(cls.__call__) if name == "__call__" else []
        elif not name.startswith("_"):
            member = getattr(cls, name, None)
            if inspect.isfunction(member) or inspect.ismethod(member):
                yield f"{path}.{name}", arguments(member)
            else:
                is_settable = getattr(member, "fset", None) or name in getattr(cls, "__dataclass_fields__", ())
                yield f"{path}.{name}", keywords(["settable"]) if is_settable else []


def is_exported(cls):
    return any(getattr(importlib.import_module(f"clarion{each}"), cls.__name__, None) is cls for each in PACKAGES)


def python_listing():
    for package in PACKAGES:
        module = importlib.import_module(f"clarion{package}")
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            if inspect.isclass(value) and package not in (".compute", ".types"):  # theirs are listed at the top level
                yield from class_listing(path, value)
            else:
                yield path, arguments(value) if inspect.isfunction(value) else []


def command_listing():
    import typer

    from clarion.cli._app import app

    for name, command in typer.main.get_command(app).commands.items():
        words = [each for each in command.params if each.param_type_name == "argument"]
        options = [each for each in command.params if each not in words]
        flags = [flag for each in options for flag in (*each.opts, *each.secondary_opts)]
        required = [each.opts[0] for each in options if each.required]
        by_position = [each.name + "=" * (not each.required) for each in words]
        yield f"command {name}", [*by_position, "/", *keywords(flags, required)]


def table_listing(title, family, others=()):
    from clarion.particles.inspection import GRADIENT_INPUTS
    from clarion.records import kinds, settings
    from clarion.scene._file.tables import mesh_options

    for kind, cls in (kinds(family) or {None: family}).items():
        if cls.__module__.startswith("clarion."):
            subject, fields = f"scene {title} {kind or ''}".strip(), settings(cls)
            keys = [*fields, *others, *["transform"] * (hasattr(cls, "transform") and "position" in fields)]
            keys += mesh_options(cls)
            yield subject, keywords(keys, [name for name, field in fields.items() if field.required])
            for name, field in fields.items():
                literals = [each for each in (field.type, *get_args(field.type)) if get_origin(each) is Literal]
                if literals:
                    yield f"{subject} {name}", keywords(choice for each in literals for choice in get_args(each))
                elif name in ("color_by", "size_by"):
                    yield f"{subject} {name}", keywords(GRADIENT_INPUTS)


def scene_listing():
    from clarion.geometry import Mesh
    from clarion.scene import builtin_scenes
    from clarion.scene._file import schema
    from clarion.scene._file.keyframes import Keyframes

    of_scene = schema.SCENE_TABLES | schema.SCENE_LISTS
    of_system = schema.SYSTEM_TABLES | schema.SYSTEM_LISTS
    yield "built-in scenes", keywords(builtin_scenes())
    yield "primitives", keywords(Mesh.PRIMITIVES)
    yield from table_listing("top level", schema.Playback, of_scene)
    yield from table_listing("system", schema.Population, of_system)
    yield from table_listing("keyframes", Keyframes)
    for key, family in (of_scene | of_system).items():
        yield from table_listing(key, family)


def listing():
    """Each subject of the Clarion that Python imports, with its arguments."""
    return dict([*python_listing(), *command_listing(), *scene_listing()])


def group_listing(path, group):
    """A .blend holds only what differs from the defaults, and a choice as its number, so neither may change."""
    for each in group.properties:
        if not each.is_runtime:
            continue
        facts = [each.type]
        if each.type == "ENUM":
            facts += [f"{item.identifier}:{item.value}" for item in each.enum_items]
        if each.enum_items if each.type == "ENUM" else hasattr(each, "default"):
            values = each.default_array if getattr(each, "is_array", False) else [each.default]
            shown = ",".join(f"{value:g}" if isinstance(value, float) else str(value) for value in values)
            facts.append(f"default:{shown.replace(' ', '_')}")
        yield f"{path}.{each.identifier}", keywords(facts)
        if each.type in ("POINTER", "COLLECTION") and each.fixed_type.base.identifier == "PropertyGroup":
            yield from group_listing(f"{path}.{each.identifier}", each.fixed_type)


def blender_listing():
    """The operators, settings and preferences of the extension that this Blender has enabled."""
    import bpy

    found = dict(group_listing("Object.clarion", bpy.types.Object.bl_rna.properties["clarion"].fixed_type))
    preferences = bpy.context.preferences.addons["bl_ext.user_default.clarion"].preferences
    found |= group_listing("preferences", preferences.bl_rna)
    for name in dir(bpy.ops.clarion):
        properties = getattr(bpy.ops.clarion, name).get_rna_type().properties
        found[f"bpy.ops.clarion.{name}"] = keywords(each.identifier for each in properties if each.is_runtime)
    return found


def as_text(subjects):
    return "".join(f"{subject} : {' '.join(words)}".removesuffix(" : ") + "\n" for subject, words in subjects.items())


def from_text(text):
    return {subject: words.split() for subject, _, words in (line.partition(" : ") for line in text.splitlines())}


def as_parameters(words):
    """Each argument's position, keyword and whether it is optional. The first two are None where they do not apply."""
    found, is_positional = [], True
    for word in words:
        if word == "/":
            found = [(position, None, is_optional) for position, _, is_optional in found]
        elif word.startswith("*"):
            is_positional = False
            if word != "*":
                found.append((None, "**" if word.startswith("**") else "*", True))
        else:
            found.append((len(found) if is_positional else None, word.removesuffix("="), word.endswith("=")))
    return found


def broken_arguments(released, current):
    old, new = as_parameters(released), as_parameters(current)
    kept = []
    for position, name, was_optional in old:
        label = name or f"argument {position + 1}"
        match = next((each for each in new if (each[1] == name if name else each[0] == position)), None)
        kept.append(match)
        if match is None:
            yield f"{label} is gone"
        elif position not in (None, match[0]):
            yield f"{label} has moved"
        elif was_optional and not match[2]:
            yield f"{label} is now required"
    for position, name, is_optional in new:
        if not is_optional and (position, name, is_optional) not in kept:
            yield f"{name or f'argument {position + 1}'} is new and required"


def broken_promises(released, current):
    """A line for each use of the released listing that the current one no longer allows."""
    faults = []
    for subject, words in released.items():
        if subject not in current:
            faults.append(f"{subject} is gone")
        else:
            faults += [f"{subject}: {fault}" for fault in broken_arguments(words, current[subject])]
    return faults


def list_extension(archive, out):
    """Writes to a file, as Blender prints as it installs."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ["BLENDER_USER_RESOURCES"] = folder  # read as bpy is imported
        import bpy

        bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
        Path(out).write_text(as_text(blender_listing()), "utf-8")


if __name__ == "__main__":
    if sys.argv[1:]:
        list_extension(*sys.argv[1:])
    else:
        print(as_text(listing()), end="")
