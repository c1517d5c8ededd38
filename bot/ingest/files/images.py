"""Images, encoded afresh so that the model gets a sound, small picture and none of its metadata."""

import io
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from bot.ingest.files.reading import Reading

if TYPE_CHECKING:
    from PIL.Image import Image

SIDE_PIXELS = 1536
# Each of these takes about 200 MB to decode. WebP's decoder, for one, holds four copies.
MAX_MEGAPIXELS = 50
MAX_PROGRESSIVE_MEGAPIXELS = 30
MAX_WEBP_MEGAPIXELS = 13
MAX_SIDE_PIXELS = 65_000

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_BAND_PIXELS = 500_000
# The allocator keeps what a thread has freed for that thread, so large images share just one.
_LARGE_IMAGES = ThreadPoolExecutor(1, thread_name_prefix="large-images")


def read_image(content: bytes) -> Reading:
    from PIL import Image as Pillow

    limit = MAX_MEGAPIXELS
    try:
        with Pillow.open(io.BytesIO(content), formats=_FORMATS) as original:
            if max(original.size) > MAX_SIDE_PIXELS:
                return Reading(problem=f"is over {MAX_SIDE_PIXELS:,} pixels long. Crop it.")
            limit = _megapixel_limit(original)
            share = original.width * original.height / (limit * 10**6)
            if share <= 0.05:
                return Reading(jpeg=_small_jpeg(original))
            if share <= 1:
                return Reading(jpeg=_LARGE_IMAGES.submit(_small_jpeg, original).result())
    except Pillow.DecompressionBombError:
        pass
    except Exception:  # Each of Pillow's decoders fails in its own ways.
        return Reading(problem="is damaged, or is not a PNG, JPEG, GIF or WebP image.")
    return Reading(problem=f"is over {limit} megapixels. Scale it down.")


def _megapixel_limit(image: "Image") -> int:
    if image.format == "WEBP":
        return MAX_WEBP_MEGAPIXELS
    return MAX_PROGRESSIVE_MEGAPIXELS if image.info.get("progressive") else MAX_MEGAPIXELS


def _small_jpeg(original: "Image") -> bytes:
    from PIL import ImageOps

    original.draft(None, (SIDE_PIXELS, SIDE_PIXELS))
    small = _reduced_on_white(original)
    small.info["exif"] = original.getexif().tobytes()
    original.close()
    small.thumbnail((SIDE_PIXELS, SIDE_PIXELS))
    output = io.BytesIO()
    ImageOps.exif_transpose(small).save(output, "JPEG", quality=90)
    return output.getvalue()


def _reduced_on_white(original: "Image") -> "Image":
    """A band at a time, because Pillow copies a whole picture to scale or convert it."""
    from PIL import Image as Pillow

    width, height = original.size
    factor = max(1, max(original.size) // SIDE_PIXELS)
    small = Pillow.new("RGB", (-(-width // factor), -(-height // factor)), "white")
    rows = factor * max(1, _BAND_PIXELS // (width * factor))
    for top in range(0, height, rows):
        band = original.crop((0, top, width, min(height, top + rows)))
        band = band.convert("RGBA").reduce(factor)
        small.paste(band, (0, top // factor), mask=band)
    return small
