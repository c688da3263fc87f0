"""What the objects that live in a driver have in common."""

from typing import TYPE_CHECKING, Generic, NoReturn, Self, TypeVar

from clarion.compute._driver import USE_SPAWN, check_process
from clarion.errors import ArgumentError

T = TypeVar("T")


class Handle(Generic[T]):
    """A descriptor that raises a clear error when a released driver object is used.

    While the object is alive, the instance's own attribute hides the descriptor, so normal use pays for no check.
    """

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def __get__(self, instance: object, owner: type) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        check_process()
        raise ArgumentError(self._reason)

    if TYPE_CHECKING:

        def __set__(self, instance: object, value: T) -> None: ...


class Resource:
    """Something that lives in this process's driver, and so cannot be pickled."""

    __slots__ = ()

    def __reduce__(self) -> NoReturn:
        raise ArgumentError(f"a {type(self).__name__} cannot be copied or sent to another process: {USE_SPAWN}")


class Releasable(Resource):
    """A resource that `with` releases."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def release(self) -> None:
        raise NotImplementedError
