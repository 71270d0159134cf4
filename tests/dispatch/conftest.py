import time

import pytest

from paceline.dispatch import DISPATCH_MODE_FN_REGISTRY


@pytest.fixture(scope="module", params=["local", "ray"])
def backend(request):
    return request.param


@pytest.fixture
def scratch_registry():
    saved = dict(DISPATCH_MODE_FN_REGISTRY)
    yield
    DISPATCH_MODE_FN_REGISTRY.clear()
    DISPATCH_MODE_FN_REGISTRY.update(saved)


@pytest.fixture(scope="session")
def eventually():
    def wait_for(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.02)

    return wait_for
