"""The fields that a WebDataset gives an image: those of `0001.json`, `0001.txt` and `0001.cls`."""

import json
import posixpath
from typing import Any

_SUFFIXES = (".json", ".txt", ".cls")
MAX_BYTES = 1 << 20


def fields_in(name: str, content: bytes) -> dict[str, Any]:
    """Raises ValueError with the cause."""
    suffix = posixpath.splitext(name)[1].lower()
    try:
        if suffix == ".json":
            document = json.loads(content)
            return document if isinstance(document, dict) else {}
        text = content.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    return {
        suffix[1:]: int(text) if suffix == ".cls" and text.removeprefix("-").isdecimal() else text or None
    }


def is_sidecar(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def with_plain_suffix(name: str) -> str:
    """A sidecar's name as `sidecar_names` spells it. That of any other member stays as it is."""
    stem, suffix = posixpath.splitext(name)
    return stem + suffix.lower() if is_sidecar(name) else name


def sidecar_names(image: str) -> list[str]:
    """The least particular first. A sample's name ends at the first dot: `0001.left.jpg` has `0001.json`."""
    folder, name = posixpath.split(image)
    stems = dict.fromkeys([name.partition(".")[0], posixpath.splitext(name)[0], name])
    return [posixpath.join(folder, stem + suffix) for stem in stems for suffix in _SUFFIXES]
