import pytest

import uql


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def db():
    with uql.connect() as connection:
        connection.load_demo()
        yield connection
