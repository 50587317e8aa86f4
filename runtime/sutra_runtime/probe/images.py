"""Texts that come with an image."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sutra_runtime.core import cache
from sutra_runtime.faults import Fault, listing, quote

SUFFIXES = ".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".tif", ".tiff"


class Pictured(str):
    """As a string it is the text and a hash of the image, so that it can be a key as a text is."""

    text: str
    path: Path

    @classmethod
    def of(cls, text: str, name: str, folders: Sequence[Path]) -> Pictured:
        """The image's `name` must be found in just one of the folders."""
        try:
            paths = {path.resolve() for folder in folders if (path := folder / name).is_file()}
            checksums = {cache.checksum(path) for path in paths}
        except (OSError, ValueError) as error:
            raise Fault("no-file", f"cannot read the image {quote(name)}: {error}") from None
        if not paths:
            places = listing(dict.fromkeys(str(folder.resolve()) for folder in folders), "or")
            raise Fault("no-file", f"there is no image {quote(name)} in {places}")
        if len(checksums) > 1:
            title = f"the image {quote(name)} may be {listing(sorted(map(str, paths)), 'or')}"
            raise Fault("ambiguous", title, "give its whole path")
        pictured = cls(f"{text}\0{checksums.pop()}")
        pictured.text, pictured.path = text, min(paths)
        return pictured

    def image(self) -> Any:
        """Upright, and on white where it is transparent."""
        from PIL import Image, ImageOps

        try:
            with Image.open(self.path) as file:
                upright = ImageOps.exif_transpose(file).convert("RGBA")
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise Fault("bad-file", f"cannot read the image {self.path}: {error}") from None
        return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert(
            "RGB"
        )
