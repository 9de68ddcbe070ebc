"""The disk cache stays within its limit, and trusts only what this user alone can write."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from tanoak.backend import cache

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A cache with one entry."""
    folder = tmp_path / "parent" / "cache"
    monkeypatch.setenv("TANOAK_CACHE_DIR", str(folder))
    cache.cached(("key",), lambda: "stored")
    assert answer() == "stored"
    return folder


def answer():
    return cache.cached(("key",), lambda: "made again")


def place(folder, name):
    return {"parent": folder.parent, "folder": folder, "entry": next(folder.iterdir())}[name]


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("parent", 0o777),
        ("folder", 0o707),
        ("folder", 0o770),
        ("folder", 0o1777),
        ("entry", 0o606),
        ("entry", 0o660),
    ],
)
def test_what_others_can_write_is_not_loaded(folder, name, mode):
    place(folder, name).chmod(mode)
    assert answer() == "made again"


@as_root
@pytest.mark.parametrize("name", ["parent", "folder", "entry"])
def test_what_another_user_owns_is_not_loaded(folder, name):
    os.chown(place(folder, name), 12345, -1)
    assert answer() == "made again"


def test_a_folder_that_is_not_trusted_is_named_once_and_left_alone(folder, caplog):
    folder.chmod(0o777)
    assert [cache.cached((n,), lambda n=n: n) for n in (1, 2)] == [1, 2]
    assert len(list(folder.iterdir())) == 1
    assert [str(folder) in message for message in caplog.messages] == [True]


def test_a_sticky_parent_is_safe(folder):
    folder.parent.chmod(0o1777)
    assert answer() == "stored"


def test_a_link_to_the_folder_is_followed_unless_others_can_replace_it(folder, monkeypatch):
    (links := folder.parent / "links").mkdir(0o700)
    (links / "cache").symlink_to(folder)
    monkeypatch.setenv("TANOAK_CACHE_DIR", str(links / "cache"))
    assert answer() == "stored"
    links.chmod(0o777)
    assert answer() == "made again"


def test_an_entry_must_be_a_plain_file(folder):
    entry = place(folder, "entry")
    entry.symlink_to(entry.rename(folder.parent / "elsewhere"))
    assert answer() == "made again"
    entry.unlink()
    os.mkfifo(entry, 0o600)
    assert answer() == "made again"


def test_the_umask_does_not_expose_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TANOAK_CACHE_DIR", str(tmp_path / "a" / "b"))
    usual = os.umask(0)
    try:
        assert [cache.cached(("key",), lambda n=n: n) for n in (1, 2)] == [1, 1]
    finally:
        os.umask(usual)


def test_the_least_recently_used_entries_go_first(folder, monkeypatch):
    monkeypatch.setenv("TANOAK_CACHE_LIMIT", "35000")
    (folder / "notes.txt").write_bytes(bytes(50_000))
    for n in range(5):
        for file in folder.iterdir():  # The clock may be coarse.
            os.utime(file, (0, file.stat().st_mtime - 10))
        cache.fetch((0,))
        cache.store((n,), bytes(10_000))
    assert [n for n in range(5) if cache.fetch((n,))] == [0, 3, 4]
    assert (folder / "notes.txt").exists()


def test_an_entry_over_the_limit_displaces_nothing(folder, monkeypatch):
    monkeypatch.setenv("TANOAK_CACHE_LIMIT", "35000")
    cache.store(("large",), bytes(40_000))
    assert (cache.fetch(("large",)), answer()) == (None, "stored")


def test_writers_may_evict_each_others_files(folder, monkeypatch):
    monkeypatch.setenv("TANOAK_CACHE_LIMIT", "20000")
    keys = [n % 9 for n in range(300)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: cache.cached((n,), lambda: n), keys)) == keys
    assert len(list(folder.iterdir())) <= 4
