"""OpenVDB: a file for each frame, with the grids of every gas and no particles."""

from clarion.io.cache._format import Format, Frame, KeepsOnlyLast
from clarion.io.vdb import write_volumes


class VdbFrames(Format):
    suffixes, example, is_numbered = (".vdb",), "smoke/%04d.vdb", True
    holds_volumes = True

    def add(self, frame: Frame) -> None:
        write_volumes(self.pattern.prepared(frame.number), frame.volumes)


class VdbStill(KeepsOnlyLast, VdbFrames):
    example = "last-frame.vdb"
