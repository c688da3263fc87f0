"""Adds the API reference to the manual's site: a page for each public package, with the names in its `__all__`.

mkdocs.yml names this file twice: as a MkDocs hook, which makes the pages, and as a Griffe extension, which prepares
the classes for mkdocstrings.
"""

import importlib
import inspect
import runpy
from pathlib import Path

import griffe
from mkdocs.structure.files import File

import clarion
from clarion.records import Record, settings

PROMISED = runpy.run_path(str(Path(__file__).with_name("released_names.py")))
# `clarion` itself has all the names of `clarion.compute` and `clarion.types`.
PACKAGES = [
    importlib.import_module(f"clarion{name}") for name in PROMISED["PACKAGES"] if name not in (".compute", ".types")
]
CLASSES = {
    value: f"{package.__name__}.{name}"
    for package in PACKAGES
    for name in package.__all__
    if inspect.isclass(value := getattr(package, name))
}


def public_bases(cls):
    return [base for base in cls.__mro__[1:] if base in CLASSES]


def own_ancestors(cls):
    """The class, and those of its bases that no other entry describes."""
    described = {ancestor for base in public_bases(cls) for ancestor in base.__mro__}
    return [each for each in cls.__mro__ if each not in described and each.__module__.startswith("clarion.")]


def settings_of(cls):
    return settings(cls) if Record in cls.__mro__[1:] else {}


def description(cls):
    """The paragraphs of a class's entry: its docstring, its bases and its settings."""
    yield inspect.cleandoc(cls.__doc__ or "")
    if bases := public_bases(cls):
        yield "Inherits from " + ", ".join(f"[`{base.__name__}`][{CLASSES[base]}]" for base in bases) + "."
    fields = settings_of(cls)
    own = {name for each in own_ancestors(cls) for name in inspect.get_annotations(each)}
    if rows := [
        f"| `{name}` | {'required' if field.required else f'`{field.default!r}`'} | {field.doc} |"
        for name, field in fields.items()
        if name in own
    ]:
        yield "\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *rows])
    if positional := [f"`{name}`" for name in fields if not cls.__dataclass_fields__[name].kw_only]:
        yield f"It takes {', '.join(positional)} by position too."


def is_shown(cls, name, member):
    if name == "__init__":
        return cls.__name__ not in PROMISED["MADE_FOR_USERS"]
    if name.startswith("_"):
        return name.startswith("__") and name in PROMISED["PROTOCOLS"] and getattr(cls, name) is not None
    is_plain_override = not member.docstring and any(hasattr(base, name) for base in public_bases(cls))
    return not is_plain_override and name not in settings_of(cls)


class PrepareClasses(griffe.Extension):
    """Gives each public class its description and its public members, with those of its private bases."""

    def on_package(self, *, pkg, **_):
        def find(cls):
            return pkg.modules_collection[f"{cls.__module__}.{cls.__name__}"]

        for cls in CLASSES:
            entry = find(cls)
            entry.docstring = griffe.Docstring("\n\n".join(description(cls)), parent=entry)
            for base in own_ancestors(cls)[1:]:
                for name, member in find(base).members.items():
                    entry.members.setdefault(name, griffe.Alias(name, member, parent=entry))
            # Griffe misses attributes that are assigned together, as in `self.a, self.b = a, b`.
            for name in sorted({name for each in own_ancestors(cls) for name in PROMISED["instance_attributes"](each)}):
                entry.members.setdefault(name, griffe.Attribute(name, parent=entry))
            entry.members = {name: member for name, member in entry.members.items() if is_shown(cls, name, member)}

    def on_attribute(self, *, attr, **_):
        if attr.labels == {"instance-attribute"}:
            attr.value = None  # The constructor's expression means nothing to a reader.


def page(package):
    types = [name for name in package.__all__ if isinstance(getattr(package, name), clarion.DataType)]
    blocks = [f"# {package.__name__}", inspect.getdoc(package)]
    blocks += [f"::: {package.__name__}.{name}" for name in sorted(package.__all__) if name not in types]
    if types:
        blocks += ["## Scalar and vector types", inspect.getdoc(clarion.types), ", ".join(map("`{}`".format, types))]
    return "\n\n".join(blocks)


def on_config(config):
    config.nav.insert(-1, {"API reference": [f"api/{package.__name__}.md" for package in PACKAGES]})


def on_files(files, config):
    for package in PACKAGES:
        files.append(File.generated(config, f"api/{package.__name__}.md", content=page(package)))
