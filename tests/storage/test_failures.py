"""A commit that fails or is interrupted, at any point, leaves memory and disk the same and whole."""

import errno
import itertools
import os
import sqlite3
import sys
from contextlib import contextmanager

import pytest

import uql
from tests.storage.support import at_storage_line, contents, copied, load_random, on_disk, one, tasks
from tests.storage.workload import WRITE_DEGREES
from uql_engine.storage.catalog import Catalog

pytestmark = pytest.mark.usefixtures("small_sizes")
INSERT = 'insert().into(@default).nodes([{_id: "new", x: 1}])'
FIRST = INSERT.replace("new", "first")
CHANGES = {
    "load": lambda db: load_random(db, 200, 200, first=1000),
    "writeback": lambda db: db.execute(WRITE_DEGREES),
    "compaction": lambda db: db.execute("delete().nodes({x < 400})"),
    "repacking": lambda db: db.execute("delete().edges()"),
}


@contextmanager
def failing(owner, name, call, error, *, afterwards=False):
    """Make one call of a function fail, counted from 0; with `afterwards`, once it has had its effect."""
    real, calls = getattr(owner, name), itertools.count()

    def stand_in(*arguments):
        fails = next(calls) == call
        result = real(*arguments) if afterwards or not fails else None
        if fails:
            raise error
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, stand_in)
        yield


def outcome_of(change):
    twin = uql.connect()
    load_random(twin, 400, 400)
    change(twin)
    return contents(twin)


def data_files(path):
    return sorted(file.name for file in path.glob("data-*"))


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("function", ["write", "fsync"])
def test_each_write_and_sync_of_a_data_file_may_fail(db, path, change, function):
    load_random(db, 400, 400)
    before, files = contents(db), data_files(path)
    for call in itertools.count():
        try:
            with failing(os, function, call, OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))):
                change(db)
            break
        except uql.FileError as error:
            assert "No space left" in error.message
        assert (contents(db), on_disk(path), data_files(path)) == (before, before, files)
    assert call > 0
    assert on_disk(path) == contents(db) == outcome_of(change)
    assert [task["status"] for task in tasks(db)][:-1] in ([], ["failed"] * call)


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("afterwards", [False, True], ids=["write fails", "sync fails"])
def test_a_failed_catalogue_commit_is_undone_even_if_it_reached_the_disk(db, path, change, afterwards):
    load_random(db, 400, 400)
    before = contents(db)
    failure = OSError(errno.EIO, os.strerror(errno.EIO))
    with failing(Catalog, "commit", 0, failure, afterwards=afterwards), pytest.raises(uql.FileError):
        change(db)
    assert contents(db) == on_disk(path) == before
    change(db)
    assert on_disk(path) == outcome_of(change)


@pytest.mark.parametrize("then", ["write", "close"])
def test_when_undoing_fails_too_the_next_commit_settles_it(db, path, then):
    load_random(db, 400, 400)
    before, failure = contents(db), OSError(errno.EIO, os.strerror(errno.EIO))
    with (
        failing(Catalog, "commit", 0, failure, afterwards=True),
        failing(Catalog, "commit", 1, failure),
        pytest.raises(uql.FileError),
    ):
        CHANGES["compaction"](db)
    assert contents(db) == before
    assert on_disk(path) == outcome_of(CHANGES["compaction"])
    db.execute(INSERT) if then == "write" else db.close()
    assert on_disk(path) == (outcome_of(lambda twin: twin.execute(INSERT)) if then == "write" else before)


@pytest.mark.parametrize("afterwards", [False, True], ids=["write fails", "sync fails"])
@pytest.mark.parametrize("undoing_fails", [False, True])
def test_a_failed_entry_of_the_journal_is_undone_and_those_before_it_stay(db, path, afterwards, undoing_fails):
    load_random(db, 400, 400)
    db.execute(FIRST)
    before, failure = contents(db), uql.FileError("The disk failed.")
    with (
        failing(Catalog, "append", 0, failure, afterwards=afterwards),
        failing(Catalog, "commit", 0 if undoing_fails else -1, failure),
        pytest.raises(uql.FileError),
    ):
        db.execute(INSERT)
    assert contents(db) == before and (undoing_fails or on_disk(path) == before)
    db.execute(INSERT.replace("new", "last"))
    assert on_disk(path) == contents(db) and db.nodes()["_id"][400:] == ["first", "last"]


@pytest.mark.parametrize(("room", "ending"), [(0, ""), (3000, ""), (0, " as n return n"), (9000, " as n return n")])
def test_a_full_disk_under_sqlite(db, path, room, ending):
    resource = pytest.importorskip("resource")
    load_random(db, 400, 400)
    before, limits = contents(db), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, ((path / "catalog.sqlite-wal").stat().st_size + room, limits[1]))
    try:
        with pytest.raises(uql.FileError, match="could not be written") as caught:
            db.execute(INSERT + ending)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert isinstance(caught.value.__cause__, sqlite3.Error)
    assert contents(db) == on_disk(path) == before
    db.execute(INSERT)
    assert on_disk(path) == contents(db) != before


@pytest.mark.parametrize(
    ("change", "step", "lines"), [(CHANGES["compaction"], 37, 300), (lambda db: db.execute(FIRST), 3, 20)]
)
def test_an_interrupt_anywhere_in_a_commit(db, path, change, step, lines):
    def interrupt():
        raise KeyboardInterrupt

    load_random(db, 300, 300)
    before, tracer = contents(db), sys.gettrace()
    db.close()
    with uql.connect(copied(path)) as twin:
        change(twin)
        after = contents(twin)
    for line in itertools.count(1, int(os.environ.get("UQL_INTERRUPT_STEP", step))):
        with uql.connect(copied(path)) as twin:
            contents(twin)
            sys.settrace(at_storage_line(line, interrupt))
            try:
                change(twin)
                break
            except KeyboardInterrupt:
                pass
            finally:
                sys.settrace(tracer)
            assert on_disk(twin.path) == contents(twin)
            assert contents(twin) in (before, after)
            twin.execute(INSERT)
            assert on_disk(twin.path) == contents(twin)
    assert line > lines


def test_data_is_synced_before_the_catalogue_names_it_and_removed_only_after(db, path, monkeypatch):
    load_random(db, 400, 400)
    (old,), events, sync, commit = data_files(path), [], os.fsync, Catalog.commit
    monkeypatch.setattr(os, "fsync", lambda file: (events.append(os.fstat(file).st_ino), sync(file)))
    monkeypatch.setattr(Catalog, "commit", lambda *given: (commit(*given), events.append(old in data_files(path))))
    CHANGES["compaction"](db)
    (new,) = data_files(path)
    assert events == [(path / new).stat().st_ino, path.stat().st_ino, True]
    assert new != old
    assert db._session.ledger.storage._store._catalog._connection.execute("PRAGMA synchronous").fetchone() == (2,)


def test_a_folder_that_is_replaced_while_open_takes_no_more_writes(db, path):
    load_random(db, 10, 10)
    path.rename(path.with_name("moved"))
    with pytest.raises(uql.FileError, match="could not be written"):
        db.execute(INSERT)
    with uql.connect(path), pytest.raises(uql.FileError, match="replaced"):
        db.execute(INSERT)
    assert one(db, "find().nodes() as n return count(n)") == [10]


def test_a_failed_backup_leaves_nothing(db, path):
    load_random(db, 400, 400)
    with failing(os, "write", 2, OSError(errno.ENOSPC, "No space left")), pytest.raises(uql.FileError):
        db.backup(path.with_name("backup"))
    assert list(path.parent.iterdir()) == [path]
