import pytest
from hypothesis import HealthCheck, settings

from uql_engine.runtime.kernel import forced_tier

settings.register_profile(
    "uql", derandomize=True, deadline=None, database=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("uql")


@pytest.fixture(params=["interpreted", "compiled"])
def tier(request):
    """Run a test once with plain Python kernels and once with compiled ones."""
    with forced_tier(request.param):
        yield request.param
