"""Runs each cmocka program of tests/unit/."""
import pytest
from support import ROOT, built, run


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests/unit").glob("*_test.c")))
def test_unit(name: str) -> None:
    run(built(f"tests/unit/{name}"), cwd=ROOT, timeout=600)
