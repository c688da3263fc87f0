"""The GL names of other libraries' objects."""

import operator

from clarion.errors import ArgumentError


def gl_name(value: object, what: str) -> int:
    """The name of an object from ModernGL (`glo`), from pyglet (`id`), or from raw GL."""
    name = getattr(value, "glo", getattr(value, "id", getattr(value, "value", value)))
    try:
        number = operator.index(getattr(name, "value", name))  # type: ignore[arg-type]
    except TypeError:
        number = -1
    if not 0 <= number < 2**32:
        raise ArgumentError(f"a {what} is a GL name, or a ModernGL or pyglet object, not {value!r}")
    # Each kind of object has names of its own, so a texture's name may well be a buffer's too.
    kinds = [
        kind for kind in ("renderbuffer", "framebuffer", "texture", "buffer") if kind in type(value).__name__.lower()
    ]
    if kinds and kinds[0] != what:
        raise ArgumentError(f"expected a {what}, got a {type(value).__name__}")
    return number
