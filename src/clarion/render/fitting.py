"""Fits a picture to a box, for the window and notebooks. It is shared within Clarion, and is not public API."""

__all__ = ["fitted_size"]


def fitted_size(picture: tuple[int, int], box: tuple[int, int]) -> tuple[int, int]:
    """The largest size that has the picture's proportions and fits in the box."""
    scale = min(box[0] / picture[0], box[1] / picture[1])
    return max(round(picture[0] * scale), 1), max(round(picture[1] * scale), 1)
