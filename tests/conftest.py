"""For the tests of the Python package: those marked `gpu` are skipped where there is none."""

import pytest


def pytest_runtest_setup(item):
    import gpuj2k

    if item.get_closest_marker("gpu") and not gpuj2k.devices():
        pytest.skip("there is no GPU")
