"""A repeatable series of commits. As a program, it runs them on a database and prints each one's number when done."""

import os
import signal
import sys

import uql
from tests.storage.support import at_storage_line, load_random, shrink_sizes

WRITE_DEGREES = 'algo(degree).params().write({db: {property: "degree"}})'


def _load(db, number):
    load_random(db, 300, 400, first=1000 * number, seed=number)


def _insert(db, number):
    db.execute("insert().into(@default).nodes([{_id: $id, x: $x}])", {"id": f"single {number}", "x": number})


def _insert_edge(db, number):
    db.execute("insert().into(@default).edges([{_from: $id, _to: $id, weight: 0.5}])", {"id": f"single {number - 1}"})


def _write_back(db, _):
    db.execute(WRITE_DEGREES)


def _transaction(db, number):
    with db.transaction():
        _insert(db, number)
        db.execute("insert().into(@default).edges([{_from: $id, _to: $id}])", {"id": f"single {number}"})
        db.execute("update().nodes({x < 20}).set({x: this.x + $step})", {"step": number})


def _delete(db, number):
    db.execute("delete().nodes({x % 20 == $rest})", {"rest": number % 20})


def _compact(db, _):
    db.execute('compact().graph("default")')


def _write_back_later(db, _):
    db.execute(f"exec task {WRITE_DEGREES}")
    db.wait()


def _purge(db, number):
    db.execute("delete().nodes({x % 2 == $rest})", {"rest": number // len(STEPS) % 2})


STEPS = (_load, _insert, _insert_edge, _write_back, _transaction, _delete, _compact, _write_back_later, _purge)


def run_step(db, number):
    STEPS[number % len(STEPS)](db, number)


def main(path, first, fatal_step, fatal_line):
    """It kills itself at a line of storage code, counted from the start of a step, unless it is killed before."""
    shrink_sizes()
    db = uql.connect(path)
    print("open", flush=True)
    for number in range(first, first + 1000):
        if number == fatal_step:
            sys.settrace(at_storage_line(fatal_line, lambda: os.kill(os.getpid(), signal.SIGKILL)))
        run_step(db, number)
        print(number, flush=True)
        if number % 5 == 0:
            db.close()
            db = uql.connect(path)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
