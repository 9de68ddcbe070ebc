import gc
import os

import pytest

os.environ["TANOAK_CHECK_LEAKS"] = "1"

# At the usual rate, what a compilation holds soon counts as old, and freeing it takes a scan of
# every module that the tests have imported.
gc.set_threshold(100_000)


@pytest.fixture(scope="session", autouse=True)
def temporary_cache(tmp_path_factory):
    """Keep compiled code out of the user's cache, also in the processes that tests start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TANOAK_CACHE_DIR", os.fspath(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def sixteen_megabytes(monkeypatch):
    """With no automatic checkpoints, which would hide a tape that should not be there."""
    from tanoak.backend.state import set_memory_limit  # It reads the variable that is set above.

    monkeypatch.setattr("tanoak.api.native._memory_guess", lambda *_: "")
    previous = set_memory_limit(16 << 20)
    yield
    set_memory_limit(previous)
