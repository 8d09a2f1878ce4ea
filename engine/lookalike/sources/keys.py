"""Keys that name a place: paths, URLs, and the members of containers. Nothing here looks at that place."""

import ntpath
import os
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, unquote, urlsplit

from lookalike.errors import InvalidInputError

_URL = re.compile(r"[a-z][a-z0-9+.:_-]+://", re.IGNORECASE)  # one letter would be a drive
_SYNONYMS = {"s3a": "s3", "gcs": "gs"}
WEB_SCHEMES = ("http", "https")
_NAME_BEFORE_HOST = ("abfs", "abfss", "sftp", "ssh", "ftp", "smb")  # where `name@host` holds no secret
_SECRET_PARAMETER = re.compile(
    r"sig|token|key|auth|secret|pass|pwd|credential|policy|hmac|session|jwt|^(s|code)$", re.IGNORECASE
)
_LONGEST_PLAIN_VALUE = 19  # a longer one may be a secret under any name

_CONTAINER_SUFFIXES = {
    "zip": (".zip", ".cbz"),
    "tar": (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz"),
    "parquet": (".parquet", ".pq"),
}
_ANY_CONTAINER = tuple(suffix for suffixes in _CONTAINER_SUFFIXES.values() for suffix in suffixes)
_CONTAINER_END = f"(?:{'|'.join(map(re.escape, _ANY_CONTAINER))})!"
_IN_CONTAINER = re.compile(f"{_CONTAINER_END}(?:/|$)", re.IGNORECASE)
_BELOW_CONTAINER = re.compile(rf"({_CONTAINER_END})(\\.*)", re.IGNORECASE)
_WINDOWS_PATH = re.compile(r"[a-zA-Z]:\\|\\\\")


def is_url(key: str) -> bool:
    return _URL.match(key) is not None


def is_absolute(key: str) -> bool:
    return is_url(key) or os.path.isabs(key)


def scheme_of(key: str) -> str:
    """Empty for a path."""
    return key.partition("://")[0] if is_url(key) else ""


def path_key(path: str | os.PathLike[str]) -> str:
    """A file's key. Links are not resolved, so that keys are the paths that the user knows."""
    if not is_url(text := os.fspath(path)):
        return os.path.abspath(os.path.expanduser(text))
    scheme, _, rest = without_credentials(text).partition("://")
    if (scheme := scheme.lower()) == "file":
        return os.path.abspath(unquote(rest.removeprefix("localhost")))
    return f"{_SYNONYMS.get(scheme, scheme)}://{rest.rstrip('/')}"


def without_credentials(name: str) -> str:
    """What a message may show of a name that a user has given."""
    if not is_url(name):
        return name
    scheme, _, rest = name.partition("://")
    # A secret may hold a slash, so a colon that starts no port is taken for the start of one.
    if login := re.match(r"[^/?@:\[]*:(?!\d+(?:[/?]|$))[^@]*@(?:[^/]*@)?|[^/?]*@", rest):
        is_plain_name = scheme.lower() in _NAME_BEFORE_HOST and ":" not in login[0]
        rest = rest if is_plain_name else rest[login.end() :]
    address, _, query = rest.partition("?")
    is_web = scheme.lower().endswith(WEB_SCHEMES)
    for parameter, value in parse_qsl(query, keep_blank_values=is_web):
        if _SECRET_PARAMETER.search(parameter) or len(value or parameter) > _LONGEST_PLAIN_VALUE:
            return f"{scheme}://{address}"
    return f"{scheme}://{rest}"


def checked_place(given: object) -> str:
    """A path or a URL that may become a key."""
    if not isinstance(given, str | os.PathLike):
        raise InvalidInputError(
            f"expected a file, a folder or a URL, not {type(given).__name__}. Bytes and pixels need key="
        )
    path = str(os.fspath(given))
    if "::" in scheme_of(path) or (is_url(path) and re.search(r"::\w+://", path)):
        raise InvalidInputError("a chain of URLs with '::' cannot be indexed. Name the file itself")
    if (public := without_credentials(path)) != path:
        raise InvalidInputError(
            f"the URL of {public} seems to hold a password, token or signature, which an index never stores. "
            "Use the storage's own URL, such as s3://, with its usual credentials, or ~/.netrc"
        )
    if not path or "\0" in path:
        raise InvalidInputError(f"{path!r} is not a path")
    return path


def separator_of(key: str) -> str:
    """By the key's own form, since it may be from another system. In a container it is always a slash."""
    if key.startswith("/") or is_url(key) or _IN_CONTAINER.search(key):
        return "/"
    return "\\" if _WINDOWS_PATH.match(key) else os.sep


def with_member_slashes(path: str) -> str:
    """A Windows path that leads into a container, as a key."""
    below = _WINDOWS_PATH.match(path) and _BELOW_CONTAINER.search(path)
    return path[: below.end(1)] + below[2].replace("\\", "/") if below else path


def as_folder(path: str) -> str:
    """With the trailing separator, which keeps `/a/b` from being a prefix of `/a/bc`."""
    separator = separator_of(path)
    return path and path.removesuffix(separator) + separator


def folder_of(key: str) -> str:
    return key[: key.rfind(separator_of(key)) + 1]


def parent_of(path: str) -> str:
    """A root, a bucket and a host are their own parents."""
    if not is_url(path):
        return ntpath.dirname(path) if _WINDOWS_PATH.match(path) else os.path.dirname(path)
    return path.rpartition("/")[0] if path.count("/") > 2 else path


def lineage(path: str) -> Iterator[str]:
    """The path, and then each of its parents."""
    yield path
    while (parent := parent_of(path)) != path:
        yield (path := parent)


def root_of(path: str) -> str:
    *_, root = lineage(path)
    return root


def repointed(path: str, old: str, new: str) -> str:
    """Where a path at or below `old` is once that has become `new`."""
    if path == old:
        return new
    below = path.removeprefix(as_folder(old))
    return with_member_slashes(as_folder(new) + below.replace(separator_of(old), separator_of(new)))


def is_container(key: str) -> bool:
    return _name_in(key).endswith(_ANY_CONTAINER)


def container_format(key: str) -> str:
    return next(name for name, suffixes in _CONTAINER_SUFFIXES.items() if _name_in(key).endswith(suffixes))


def inside(container: str) -> str:
    """The folder that a container's members are in."""
    return f"{container}!"


def container_around(folder: str) -> str | None:
    """The reverse of `inside`."""
    return folder[:-1] if folder.endswith("!") and is_container(folder[:-1]) else None


def member_key(container: str, name: str) -> str:
    return f"{inside(container)}/{name}"


def _name_in(key: str) -> str:
    return (urlsplit(key).path if "?" in key and scheme_of(key) in WEB_SCHEMES else key).lower()
