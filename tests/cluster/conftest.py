import pytest

import uql
from benchmarks.local_cluster import local_cluster


@pytest.fixture(scope="package")
def client():
    with local_cluster(2) as client:
        yield client


@pytest.fixture
def db(client, tmp_path):
    client.wait_for_workers(2)
    with uql.connect(cluster=client, output_dir=tmp_path) as db:
        yield db
