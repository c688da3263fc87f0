"""A reader for each format of mesh file. Each turns a `Source` into a `Model`.

ufbx reads FBX in a process of its own, so that a damaged file cannot crash the caller. OBJ, PLY and glTF have readers
here, because each library that was tried misread some valid files or lost their precision.
"""
