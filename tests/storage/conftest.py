import pytest

import uql
from tests.storage.support import shrink_sizes


@pytest.fixture
def path(tmp_path):
    return tmp_path / "graph.uqldb"


@pytest.fixture
def db(path):
    with uql.connect(path, output_dir=path.parent) as connection:
        yield connection


@pytest.fixture
def small_sizes(monkeypatch):
    shrink_sizes(monkeypatch.setattr)
