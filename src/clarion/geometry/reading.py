"""The parts of the mesh readers that other packages use to read point clouds and to recognise mesh files."""

from clarion.geometry._files import SUFFIXES, check_precision, finite_points, tell_warnings
from clarion.geometry._formats.ply_elements import read_elements
from clarion.geometry._formats.source import Source

__all__ = ["SUFFIXES", "Source", "check_precision", "finite_points", "read_elements", "tell_warnings"]
