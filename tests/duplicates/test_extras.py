"""A file whose pixels are a plain copy is still not spare while it holds anything else."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from lookalike.duplicates.evidence.loaded import LoadedImage
from lookalike.duplicates.relations import relate

XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:xmp="xmp" {}/>'
    "</rdf:RDF></x:xmpmeta>"
)
PLACE = {1: "N", 2: (10.0, 30.0, 0.0), 3: "E", 4: (20.0, 0.0, 0.0)}


def saved(image, format="jpeg", **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def exif(when=None, fraction=None, place=None, **tags):
    result = Image.Exif()
    result[0x8769] = {tag: value for tag, value in ((0x9003, when), (0x9291, fraction)) if value}
    result.update(
        {Image.ExifTags.Base[name]: value for name, value in tags.items()}
        | ({0x8825: place} if place else {})
    )
    return result


def text(name):
    (chunks := PngImagePlugin.PngInfo()).add_text(name, "a lighthouse at dusk")
    return chunks


def chunk(name, content):
    (chunks := PngImagePlugin.PngInfo()).add(name, content)
    return chunks


def objection(source, copy):
    return relate(LoadedImage(source), LoadedImage(copy)).objections[1]


@pytest.fixture(scope="module")
def half(photo):
    return photo(0).reduce(2)


def deep_png(image):
    return cv2.imencode(".png", np.asarray(image)[..., ::-1].astype(np.uint16) * 257)[1].tobytes()


def with_pages(format, **options):
    return lambda image: saved(image, format, save_all=True, append_images=[image.rotate(90)], **options)


HOLDERS = {
    "pages": (with_pages("tiff"), "more pages or frames"),
    "frames": (with_pages("png"), "more pages or frames"),
    "WebP frames": (with_pages("webp", lossless=True), "more pages or frames"),
    "second JPEG": (with_pages("mpo"), "an embedded video or other data"),
    "16 bits": (deep_png, "deeper colour"),
    "CMYK": (lambda image: saved(image.convert("CMYK"), "tiff"), "deeper colour"),
    "motion photo": (
        lambda image: saved(image) + b"\0\0\0\x18ftypmp42" + b"film" * 50,
        "an embedded video or other data",
    ),
    "location": (lambda image: saved(image, exif=exif(place=PLACE)), "a location"),
    "date": (lambda image: saved(image, exif=exif("2020:01:01 10:00:00")), "its own date"),
    "date in XMP": (
        lambda image: saved(image, xmp=XMP.format('xmp:CreateDate="1974-06-01T10:00:00"').encode()),
        "its own date",
    ),
    "only a year": (lambda image: saved(image, exif=exif("1974:00:00 00:00:00")), "its own "),
    "scanner's date": (lambda image: saved(image, exif=exif(DateTime="2003:02:01 09:00:00")), "its own date"),
    "unknown chunk": (
        lambda image: saved(image, "png", pnginfo=chunk(b"cICP", bytes([9, 16, 0, 1]))),
        "IPTC or",
    ),
    "video after a TIFF": (
        lambda image: saved(image, "tiff") + b"\0\0\0\x18ftypmp42film",
        "an embedded video",
    ),
    "author": (lambda image: saved(image, exif=exif(Artist="the owner")), "its own EXIF"),
    "rating": (lambda image: saved(image, xmp=XMP.format('xmp:Rating="5"').encode()), "its own XMP"),
    "broken XMP": (lambda image: saved(image, xmp=b"<x:xmp"), "metadata that cannot be read"),
    "comment": (lambda image: saved(image, comment="grandmother's garden"), "a comment"),
    "prompt": (lambda image: saved(image, "png", pnginfo=text("parameters")), "a comment"),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_what_only_the_copy_holds_is_named(holder, photo, half):
    save, kind = HOLDERS[holder]
    assert objection(saved(photo(0), "png"), save(half)).startswith(f"it holds {kind}")


def test_heic_is_source_data(photo, half):
    heic = io.BytesIO()
    pytest.importorskip("pillow_heif").from_pillow(half).save(heic, quality=90)
    assert objection(saved(photo(0), "png"), heic.getvalue()) == "it holds HEIC source data"
    assert (
        objection(heic.getvalue(), saved(Image.fromarray(LoadedImage(heic.getvalue()).detailed.rgb))) is None
    )


def test_what_the_source_holds_too_and_what_only_describes_the_saving_are_no_loss(photo, half):
    source = saved(photo(0), quality=95, exif=exif("2020:01:01 10:00:00", place=PLACE, Make="A", Artist="B"))
    notes = {"xmp": XMP.format('xmp:CreatorTool="an editor"').encode(), "comment": "Created with GIMP"}
    copy = saved(
        half,
        exif=exif(place=PLACE, Make="A", Software="an editor", DateTime="2024:01:01 08:07:00"),
        dpi=(300, 300),
        **notes,
    )
    assert objection(source, copy + bytes(40)) is None
    assert objection(source, saved(half, "png", pnginfo=text("Software"))) is None


@pytest.mark.parametrize(
    ("when", "fraction", "is_same"),
    [
        ("2024:05:01 10:00:00", "100", True),
        ("2024:05:01 10:00:00", None, True),
        ("2024:05:01 04:15:00", "10", True),
        ("2024:04:30 23:00:00", None, True),
        ("2024:05:01 10:00:00", "35", False),
        ("2024:05:01 10:00:01", None, False),
        ("2024:05:01 10:05:00", None, False),
        ("2024:05:02 10:00:00", None, False),
    ],
)
def test_times_are_the_same_up_to_a_time_zone(when, fraction, is_same, photo, half):
    source = saved(photo(0), quality=95, exif=exif("2024:05:01 10:00:00", "10"))
    assert objection(source, saved(half, exif=exif(when, fraction))) == (
        None if is_same else "it holds its own date"
    )
