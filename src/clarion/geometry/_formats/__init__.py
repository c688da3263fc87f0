"""A reader for each format of mesh file. Each turns a `Source` into a `Model`."""
