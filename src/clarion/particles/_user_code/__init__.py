"""OpenCL C that is a setting of a record, as in a rule, a custom force or a flow.

The user's text goes last in the program, between macros that rename what it declares and hide the engine's names.
"""
