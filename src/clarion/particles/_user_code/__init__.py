"""OpenCL C that is a setting of a record, as in a rule, a custom force or a flow."""
