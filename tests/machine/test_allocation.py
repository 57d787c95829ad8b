"""Runs the allocator and block layout on random programs for a toy machine."""
from support import built, run


def test_random_programs() -> None:
    run(built("tests/machine/allocation_test"), timeout=600)
