"""Runs each cmocka program of tests/unit/."""
import pytest
from support import ROOT, built, run

PROGRAMS = [pytest.param(path.stem, marks=[pytest.mark.threads] * ("pthread_create" in path.read_text()))
            for path in sorted((ROOT / "tests/unit").glob("*_test.c"))]


@pytest.mark.parametrize("name", PROGRAMS)
def test_unit(name: str) -> None:
    run(built(f"tests/unit/{name}"), cwd=ROOT, timeout=600)
