"""Locks, reading without the right to write, and folders that are damaged, newer or someone else's."""

import os
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import uql
from tests.repl.support import piped
from tests.storage.support import contents, copied, files_in, load_random, on_disk, one, python, size_of

INSERT = 'insert().into(@default).nodes([{_id: "new"}])'
both_modes = pytest.mark.parametrize("read_only", [False, True])


@pytest.fixture
def stored(db, small_sizes):
    """What the closed database holds."""
    load_random(db, 400, 800)
    found = contents(db)
    db.close()
    return found


def untouched_by_refusal(folder, read_only, message):
    before = files_in(folder)
    with pytest.raises(uql.FileError, match=message):
        uql.connect(folder, read_only=read_only)
    after = files_in(folder)
    # A reader cannot remove the empty log that SQLite makes, nor its index.
    return {
        name: data for name, data in after.items() if name in before or not name.endswith(("-wal", "-shm"))
    } == before


def test_a_second_writer_is_refused_until_the_first_closes(db, path):
    other_process = "import sys, uql\ntry: uql.connect(sys.argv[1])\nexcept uql.FileError as error: print(error)"
    (link := path.with_name("link")).symlink_to(path)
    for name in (path, link, path / ".." / path.name):
        with pytest.raises(uql.FileError, match="already open for writing"):
            uql.connect(name)
    assert "read_only=True" in python(other_process, path)  # the refusals above have not loosened the lock
    db.execute(INSERT)
    db.close()
    db.close()
    with pytest.raises(uql.Error, match="closed"):
        db.execute(INSERT)
    with pytest.raises(ZeroDivisionError), uql.connect(path):
        raise ZeroDivisionError
    with uql.connect(path) as again:
        assert again.node_count == 1


@pytest.mark.parametrize(
    "write",
    [
        lambda db: db.execute(INSERT),
        lambda db: db.execute("delete().nodes()"),
        lambda db: db.execute('create().projection("p")'),
        lambda db: db.execute('exec task algo(degree).params().write({db: {property: "d"}})'),
        lambda db: load_random(db, 1, 1),
    ],
)
def test_a_reader_refuses_to_write(path, stored, write):
    with uql.connect(path, read_only=True) as reader:
        for _ in range(2):
            with pytest.raises(uql.FileError, match="read-only"):
                write(reader)
        assert contents(reader) == stored


def test_the_command_line_reads_beside_a_writer(db, path):
    db.execute(INSERT)
    count = ("--db", str(path), "--format", "json", "-c", "find().nodes() as n return count(n) as n")
    status, _, advice = piped(*count)
    assert status == 1 and "--read-only" in advice
    assert piped(*count, "--read-only")[:2] == (0, '{"n":[1]}\n')


def test_a_readers_result_outlives_the_files_that_it_came_from(path, stored):
    with uql.connect(path, read_only=True) as reader, uql.connect(path) as writer:
        result = reader.execute("find().nodes() as n return n{*}")
        writer.execute("delete().nodes()")
        assert not list(path.glob("data-*")) and reader.node_count == 0
        assert [node["x"] for node in result["n"]] == [row[-1] for row in stored["default"][2]]


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.parametrize("left_by", ["close", "crash"])
def test_reading_needs_no_right_to_write(db, left_by):
    load_random(db, 400, 800)
    db.execute(INSERT)
    if left_by == "close":
        db.close()
    folder = copied(db.path)
    for path in (*folder.iterdir(), folder):
        path.chmod(0o555)
    # Root ignores file modes only while it holds its capabilities.
    code = """import ctypes, os, sys, uql
if os.getuid() == 0:
    assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
with uql.connect(sys.argv[1], read_only=True) as db:
    print(len(db.algo.page_rank()), len(db.execute("algo(degree).params().write(); show().task()")["_task"]))
try: uql.connect(sys.argv[1])
except uql.FileError as error: print(error)"""
    before, printed = files_in(folder), python(code, folder).splitlines()
    folder.chmod(0o755)
    assert printed[0] == "401 1" and "read_only=True" in printed[1] and files_in(folder) == before


@both_modes
def test_a_newer_format(path, stored, read_only):
    with closing(sqlite3.connect(path / "catalog.sqlite")) as catalog:
        catalog.execute("PRAGMA user_version = 2")
    assert untouched_by_refusal(path, read_only, "version 2.*newer release")


@both_modes
@pytest.mark.parametrize("name", ["notes.txt", "data-1.bin", "catalog.sqlite"])
@pytest.mark.parametrize("holds", ["nothing", "text", "tables"])
def test_a_folder_that_is_not_ours(path, read_only, name, holds):
    path.mkdir()
    (path / name).write_text("mine\n" * 500 * (holds == "text"))
    if holds == "tables":
        with closing(sqlite3.connect(path / name)) as theirs:
            theirs.execute("CREATE TABLE pieces (id)")
    assert untouched_by_refusal(path, read_only, "not a uql database|damaged")
    assert len(files_in(path)) == 1


def test_paths_that_cannot_be_a_database(path):
    path.write_text("a file")
    for name, read_only, message in (
        (path, False, "this is a file"),
        (path.with_name("none"), True, "There is no database"),
        (path.with_name("none") / "deeper", False, "there is no folder"),
    ):
        with pytest.raises(uql.FileError, match=message):
            uql.connect(name, read_only=read_only)
    assert files_in(path.parent) == {path.name: b"a file"}


@both_modes
@pytest.mark.parametrize("pattern", ["data-*", "catalog.sqlite"])
@pytest.mark.parametrize("harm", [os.remove, lambda file: os.truncate(file, file.stat().st_size // 2)])
def test_a_file_that_is_missing_or_cut_short(path, stored, read_only, pattern, harm):
    harm(next(path.glob(pattern)))
    assert untouched_by_refusal(path, read_only, "damaged|not a uql database")


@pytest.mark.parametrize("pattern", ["data-*", "catalog.sqlite"])
def test_a_flipped_bit_is_found_or_harmless(path, stored, pattern):
    chance, found = random.Random(0), 0
    for _ in range(int(os.environ.get("UQL_FLIPS", "40"))):
        file = next(copied(path).glob(pattern))
        data = bytearray(file.read_bytes())
        data[chance.choice([place for place, byte in enumerate(data) if byte])] ^= 1 << chance.randrange(8)
        file.write_bytes(data)
        before = files_in(file.parent)
        try:
            with uql.connect(file.parent) as db:
                assert contents(db) == stored
        except uql.FileError:
            found += 1
            assert files_in(file.parent) == before
    assert found > 20


@pytest.mark.parametrize(
    "harm", ["UPDATE journal SET entry = replace(entry, 'new', 'now')", "UPDATE journal SET number = 1"]
)
def test_a_damaged_journal(db, harm):
    load_random(db, 10, 10)
    db.execute(INSERT)
    with closing(sqlite3.connect(copied(db.path) / "catalog.sqlite", isolation_level=None)) as catalog:
        catalog.execute(harm)
    assert untouched_by_refusal(db.path.with_name("copy.uqldb"), False, "fails its checksum")


def test_the_space_of_replaced_data_is_given_back(db, path):
    load_random(db, 50_000, 100_000)
    sizes = []
    for _ in range(6):
        db.execute("update().edges().set({weight: this.weight + 1}); update().nodes().set({x: this.x + 1})")
        sizes.append(sum(file.stat().st_size for file in path.glob("data-*")))
    assert max(sizes) < 1.1 * sizes[0]
    db.execute('truncate().graph("default")')
    db.close()
    assert size_of(path) < 100_000


def test_a_backup_goes_only_to_a_new_or_empty_folder(db, path):
    memory = uql.connect()
    memory.load_demo()
    (copy := path.with_name("copy")).mkdir()
    memory.backup(copy)
    for target in (copy, path, path / "inner", path.with_name("no") / "parent"):
        with pytest.raises(uql.FileError):
            db.backup(target)
    assert on_disk(copy) == contents(memory) and one(db, "find().nodes() as n return n") == []


def test_a_copy_has_no_open_file_when_it_gets_its_name(tmp_path, monkeypatch):
    """Windows could not rename its folder."""
    opened, were_closed = [], []
    open_file, rename = Path.open, Path.rename

    def noting_open(*arguments, **options):
        opened.append(open_file(*arguments, **options))
        return opened[-1]

    def noting_rename(*arguments):
        were_closed.extend(file.closed for file in opened)
        return rename(*arguments)

    db = uql.connect()
    db.load_edges({"src": range(50_000), "dst": random.Random(0).sample(range(50_000), 50_000)})
    monkeypatch.setattr(Path, "open", noting_open)
    monkeypatch.setattr(Path, "rename", noting_rename)
    db.backup(tmp_path / "copy.uqldb")
    assert set(were_closed) == {True}
