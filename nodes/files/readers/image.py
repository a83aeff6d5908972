"""Images, each with a smaller copy that both OpenAI and Anthropic accept."""

from base64 import b64encode
from io import BytesIO

from PIL import ExifTags, Image, ImageOps

from nodes.files.readers.base import MAX_PIXELS, Reading, Unreadable

FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TIFF")
MAX_SIDE = 1568  # Providers scale down what is larger.
MAX_PNG_BYTES = 2**20  # Every later round of the chat sends it again.

Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # Pillow warns at this, and refuses at twice this.


def read(data: bytes) -> Reading:
    try:
        image = Image.open(BytesIO(data), formats=FORMATS)
    except Image.DecompressionBombError:
        raise Unreadable("pixels") from None
    kind = "JPEG" if image.format == "MPO" else str(image.format)  # A photo with a depth map.
    reading = Reading(f"image/{kind.lower()}")
    if kind != "JPEG" and getattr(image, "is_animated", False):
        reading.caveats.append("first_frame")
    width, height = image.size
    # Pillow turns a TIFF by itself.
    if kind != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
        width, height = height, width
    reading.details = {"width": width, "height": height}
    reading.picture_type, picture = _encoded(_small(image), photo=kind == "JPEG")
    reading.picture = b64encode(picture).decode()
    return reading


def _small(image: Image.Image) -> Image.Image:
    image.draft("RGB", (MAX_SIDE, MAX_SIDE))  # A JPEG need not be decoded at its full size.
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # Converting would clip 16 bits of grey to white.
        image = image.convert("I").point(lambda grey: grey / 257)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    image.info.clear()  # Such as where it was taken.
    return image


def _encoded(image: Image.Image, *, photo: bool) -> tuple[str, bytes]:
    if not photo:
        image.save(png := BytesIO(), "PNG")
        if png.tell() <= MAX_PNG_BYTES:
            return "image/png", png.getvalue()
    opaque = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    opaque.convert("RGB").save(jpeg := BytesIO(), "JPEG", quality=88)
    return "image/jpeg", jpeg.getvalue()
