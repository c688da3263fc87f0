"""The formats of video, and which one a file's name asks for."""

from pathlib import Path

from clarion.errors import ArgumentError
from clarion.io._file_format import examples, find_format
from clarion.io.video._encoder import Encoder
from clarion.io.video._exr import ExrFrames, ExrStill
from clarion.io.video._gif import Gif
from clarion.io.video._mp4 import Mp4
from clarion.io.video._png import PngFrames, PngStill
from clarion.io.video._prores import ProRes
from clarion.io.video._webm import WebM

ENCODERS: list[type[Encoder]] = [Mp4, ProRes, WebM, Gif, PngFrames, ExrFrames, PngStill, ExrStill]

SUFFIXES = {suffix for each in ENCODERS for suffix in each.suffixes}


def encoder_for(path: Path) -> type[Encoder]:
    """The encoder that a file's name asks for, or an ArgumentError."""
    if chosen := find_format(ENCODERS, path):
        return chosen
    if any(path.suffix.lower() in each.suffixes and not each.is_numbered for each in ENCODERS):
        numbered = " or ".join(each.suffixes[0] for each in ENCODERS if each.is_numbered)
        raise ArgumentError(
            f"{path}: a video is one file, so it takes no frame number; numbered frames end in {numbered}"
        )
    raise ArgumentError(f"{path}: expected a name like {examples(ENCODERS)}")


def is_one_video(path: Path) -> bool:
    """Whether all the frames would go into this one file."""
    chosen = find_format(ENCODERS, path)
    return chosen is not None and not (chosen.is_numbered or chosen.keeps_only_last)
