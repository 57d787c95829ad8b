"""Spin explores every interleaving of small models, and finds the fault when a needed step is left out."""
import re
import shutil
from pathlib import Path

import pytest
from support import run


@pytest.mark.outside
@pytest.mark.parametrize("is_whole", [True, False])
@pytest.mark.parametrize("model, step", [("deque.pml", "FENCE"), ("pipeline.pml", "RECHECK")])
def test_model(model: str, step: str, is_whole: bool, tmp_path: Path) -> None:
    shutil.copy(Path(__file__).with_name(model), tmp_path)
    run("spin", *[f"-D{step}"] * is_whole, "-a", model, cwd=tmp_path)
    run("cc", "-O1", "-w", "-DSAFETY", "pan.c", "-o", "pan", cwd=tmp_path)
    report = run("./pan", "-m100000", cwd=tmp_path).stdout
    assert "max search depth too small" not in report
    assert re.findall(r"errors: (\d+)", report) == ["0" if is_whole else "1"], report
    assert is_whole or "assertion violated" in report
