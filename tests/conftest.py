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
