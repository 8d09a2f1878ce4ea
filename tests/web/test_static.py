import mimetypes

import pytest


@pytest.mark.parametrize(("suffix", "media_type"), [(".js", "text/javascript"), (".css", "text/css")])
def test_the_pages_files_have_their_types_whatever_the_system_says(connect, photos, suffix, media_type):
    from lookalike.web.app import _STATIC

    mimetypes.add_type("text/plain", suffix)  # as some installers do in Windows' registry
    path = next(_STATIC.rglob(f"*{suffix}")).relative_to(_STATIC).as_posix()
    assert connect(photos).get(f"/static/{path}").headers["content-type"].startswith(media_type)
