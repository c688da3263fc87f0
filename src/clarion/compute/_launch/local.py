"""Arguments for `local` pointer parameters."""

from dataclasses import dataclass

from clarion.compute.checks import as_count


@dataclass(frozen=True)
class Local:
    """Local memory: `nbytes` for each work-group."""

    nbytes: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "nbytes", as_count(self.nbytes, "Local's size", least=1))


@dataclass(frozen=True)
class LocalPerItem:
    """Local memory: `nbytes` for each item of the work-group, whose size the launch must give."""

    nbytes: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "nbytes", as_count(self.nbytes, "LocalPerItem's size", least=1))
