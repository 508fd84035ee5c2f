"""One way to open an image, for features and thumbnails alike."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from metricstudio.core.errors import InputError

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".pgm", ".ppm", ".pbm", ".pnm", ".tif", ".tiff", ".webp", ".gif"}
)
# Pillow goes by content, not by suffix, and some of its other readers start outside programs.
_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP")


class UnreadableImage(InputError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} cannot be read: {reason}.")
        self.reason = reason


def open_image(path: str | Path, longest: int | None = None) -> Image.Image:
    """The upright picture in mode L or RGB, shrunk if need be so that no side exceeds `longest`."""
    try:
        # Given a name, Pillow maps the file into memory, and then scrambles a rotated TIFF.
        with Path(path).open("rb") as stream, Image.open(stream, formats=_FORMATS) as file:
            if longest:
                file.draft(None, (2 * longest, 2 * longest))  # a JPEG decodes faster at 1/2, 1/4 or 1/8 size
            file.load()
            ImageOps.exif_transpose(file, in_place=True)
            image = _eight_bit(file)
    except UnidentifiedImageError:
        reason = "it is not an image in a known format" if Path(path).stat().st_size else "the file is empty"
        raise UnreadableImage(Path(path), reason) from None
    except Exception as error:  # Pillow's decoders raise many types on damaged files
        raise UnreadableImage(Path(path), getattr(error, "strerror", None) or str(error).rstrip(".")) from None
    if longest:
        image.thumbnail((longest, longest), Image.Resampling.LANCZOS)
    return image


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips at 255
        levels = np.nan_to_num(np.asarray(image, dtype=np.float32))
        if image.mode.startswith("I;16") or image.format == "PPM":
            white = 65535.0
        else:  # 32-bit files do not say what white is
            top = float(levels.max())
            white = next((limit for limit in (1.0, 255.0, 65535.0) if top <= limit), top)
        return Image.fromarray(np.rint(levels.clip(0) * (255 / white)).astype(np.uint8))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:  # what lies under transparent pixels is arbitrary
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert(mode)
