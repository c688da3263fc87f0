"""The built-in models, a folder for each."""
