import os
import stat

import pytest

from lookalike.errors import IndexNotFoundError, LookalikeError
from lookalike.runtime.child import Child


def test_the_result_comes_from_another_process_and_its_chatter_does_not(capfd):
    assert Child("testing", "os:getppid").result() == os.getpid()
    assert Child("testing", "os:write", 1, b"chatter").result() == 7
    assert capfd.readouterr() == ("", "")


def test_the_child_does_not_see_the_pipe_that_one_of_its_threads_waits_on():
    assert not stat.S_ISFIFO(Child("testing", "os:fstat", 0).result().st_mode)


def test_an_expected_error_keeps_its_kind(tmp_path):
    with pytest.raises(IndexNotFoundError, match="nowhere"):
        Child("testing", "lookalike:Collection.open", tmp_path / "nowhere").result()


def test_a_crash_is_one_line_with_its_cause():
    with pytest.raises(LookalikeError) as caught:
        Child("dividing", "operator:floordiv", 1, 0).result()
    assert str(caught.value).startswith("dividing failed: ZeroDivisionError")
    assert "\n" not in str(caught.value)


def test_a_child_that_is_stopped_says_so():
    child = Child("sleeping", "time:sleep", 600)
    child.stop()
    with pytest.raises(LookalikeError, match="died"):
        child.result()
