"""Keeps Python's garbage collector out of large imports, which make many objects and next to no garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Afterwards all objects count as old, or the collections that were put off would still go through them."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # what the program has frozen must stay so
            gc.freeze()
            gc.unfreeze()  # into the oldest generation
        gc.enable()
