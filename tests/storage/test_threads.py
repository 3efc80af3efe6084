"""One connection among threads, and transactions."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import uql
from tests.storage.support import contents, load_random, on_disk, one

TOTAL = "find().nodes() as n return sum(n.x)"


def add(db, name, amount):
    db.execute("update().nodes({_id == $id}).set({x: this.x + $amount})", {"id": name, "amount": amount})


@pytest.fixture
def db(db, small_sizes):
    load_random(db, 400, 400)
    return db


def test_no_update_is_lost(db):
    (before,) = one(db, TOTAL)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: add(db, "n0", 1), range(80)))
    assert one(db, TOTAL) == [before + 80] and on_disk(db.path) == contents(db)


def test_threads_readers_and_backups_see_whole_transactions(db):
    total = one(db, TOTAL)

    def transfer(number):
        with db.transaction():
            add(db, f"n{number}", -7)
            db.execute("update().edges().set({weight: $number})", {"number": number})  # replaces a data file
            add(db, f"n{number + 100}", 7)

    def check_backup(number):
        db.backup(copy := db.path.with_name(f"copy {number}"))
        with uql.connect(copy) as restored:
            assert one(restored, TOTAL) == total

    with ThreadPoolExecutor(4) as pool, uql.connect(db.path, read_only=True) as reader:
        work = [pool.submit(job, number) for number in range(15) for job in (transfer, check_backup)]
        while not all(each.done() for each in work):
            assert one(db, TOTAL) == one(reader, TOTAL) == total
        assert not any(each.result() for each in work) and contents(reader) == contents(db)


def test_another_thread_reads_the_state_before_a_transaction_and_its_write_is_not_undone(db):
    (before,), started = one(db, TOTAL), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(ZeroDivisionError), db.transaction():
            add(db, "n0", 1000)
            assert (one(db, TOTAL), pool.submit(one, db, TOTAL).result()) == ([before + 1000], [before])
            waiting = pool.submit(lambda: (started.set(), add(db, "n1", 1)))
            assert started.wait(30)
            raise ZeroDivisionError
        waiting.result()
    assert one(db, TOTAL) == [before + 1]


def test_inner_transactions_and_failed_statements_are_undone_alone(db):
    (before,), stored = one(db, TOTAL), on_disk(db.path)
    with db.transaction():
        add(db, "n0", 1)
        with pytest.raises(uql.Error), db.transaction():
            add(db, "n0", 10)
            add(db, "n0", "text")
        with db.transaction():
            add(db, "n0", 100)
        assert on_disk(db.path) == stored
    assert one(db, TOTAL) == [before + 101] and on_disk(db.path) == contents(db)
