"""The import-linter contract that keeps each package's private modules and names to itself."""

import ast
from collections.abc import Iterator
from pathlib import Path

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, fields, output


def private_imports(folder: Path) -> Iterator[str]:
    """A file in a package of Clarion's may import that package's private names, and no other's."""
    for file in sorted(folder.rglob("*.py")):
        own = file.relative_to(folder).parts[0] if folder.name == "clarion" else None
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (prefix + each.name for each in node.names):
                    root, *parts = name.split(".")
                    is_private = any(part.startswith("_") and not part.endswith("__") for part in parts)
                    if root == "clarion" and is_private and parts[0] != own:
                        yield f"{file}:{node.lineno} imports {name}"


class NoPrivateImports(Contract):
    """It reads the files itself, as the graph knows only modules, and only those under `src`."""

    folders = fields.ListField(subfield=fields.StringField())

    def check(self, graph: ImportGraph, verbose: bool) -> ContractCheck:
        found = [line for folder in self.folders for line in private_imports(Path(folder))]
        return ContractCheck(kept=not found, metadata={"found": found})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for line in check.metadata["found"]:
            output.print_error(line)
