"""Kills a writer again and again. UQL_CRASHES says how often, and UQL_CRASH_SEED varies where."""

import os
import random
import signal
import subprocess
import sys
import time

import pytest

import uql
from tests.storage.support import ROOT, contents, on_disk, tasks
from tests.storage.workload import STEPS, run_step

CRASHES = int(os.environ.get("UQL_CRASHES", "10"))


def run_until_killed(path, first, chance):
    """Return the number of the first step that was not acknowledged. Half are killed from outside, at any moment."""
    by_timer = chance.random() < 0.5
    fatal = (-1, 0) if by_timer else (first + chance.randrange(len(STEPS)), chance.randrange(1, 1200))
    command = [sys.executable, "-m", "tests.storage.workload", *map(str, (path, first, *fatal))]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as writer:
        assert writer.stdout.readline() == "open\n"
        done = []
        if by_timer:
            done = [writer.stdout.readline() for _ in range(chance.randrange(len(STEPS)))]
            time.sleep(chance.uniform(0, 0.04))
            writer.kill()
        done += writer.stdout.readlines()
    assert writer.returncode == -signal.SIGKILL
    return first + len(done)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_nothing_acknowledged_is_lost_and_nothing_is_half_applied(path, small_sizes):
    chance = random.Random(os.environ.get("UQL_CRASH_SEED", "0"))
    twin, applied = uql.connect(), 0
    for crash in range(CRASHES):
        acknowledged = run_until_killed(path, applied, chance)
        for number in range(applied, acknowledged):
            run_step(twin, number)
        applied, found = acknowledged, on_disk(path)
        if found != contents(twin):  # the step under way may have committed, but then all of it
            run_step(twin, applied)
            applied += 1
        assert found == contents(twin), f"crash {crash}, step {applied}"
        if chance.random() < 0.5:  # otherwise the next writer has to recover
            with uql.connect(path) as db:
                assert contents(db) == found
                assert {task["status"] for task in tasks(db)} <= {"done", "failed"}
    assert applied > CRASHES
