"""A short, seeded run of what fuzz.py does at length, and tests of the generator and the reducer themselves."""
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from generated.cases import generate_batch
from generated.findings import first_failure, replay, report
from generated.machines import BIG, GPU, LITTLE, MACHINES
from generated.program import module_text
from generated.reducer import reductions
from support import run

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", MACHINES)
def test_ir(tmp_path, name):
    cases = generate_batch(MACHINES[name].dialect, name, 30)
    assert len(cases) > 25
    for flags in ((), ("-O0",)):
        finding = first_failure(cases, replace(MACHINES[name], flags=flags), tmp_path)
        assert not finding, report(finding)


@pytest.mark.outside
def test_csmith(tmp_path):
    result = run(sys.executable, HERE / "fuzz.py", "csmith", "--seed", "1", "--count", "3", "--keep", tmp_path)
    assert "compared 3, findings 0" in result.stdout


@pytest.mark.parametrize("name", sorted(path.name for path in HERE.glob("found/*.ll")))
def test_earlier_finding(tmp_path, name):
    finding = replay((HERE / "found" / name).read_text(), tmp_path)
    assert not finding, finding.complaint


@pytest.mark.outside
@pytest.mark.parametrize("dialect", [LITTLE, BIG, GPU], ids=["little", "big", "gpu"])
def test_modules_are_valid_and_repeat(dialect):
    text = module_text(generate_batch(dialect, 1, 25))
    assert text == module_text(generate_batch(dialect, 1, 25))
    run("opt-22", "-passes=verify", "-disable-output", input=text)


class Faulty:
    """A machine that takes `sext` for `zext`."""

    name, flags, passes = "o32", (), ""

    def run(self, module, cases):
        module.write_text(module.read_text().replace("= sext", "= zext"))
        return MACHINES[self.name].run(module, cases)


@pytest.mark.outside
def test_a_planted_fault_is_found_and_reduced(tmp_path):
    cases = [case for case in generate_batch(LITTLE, 3, 20) if len(case.instructions()) > 50]
    *_, finding = reductions(first_failure(cases, Faulty(), tmp_path), tmp_path)
    text = report(finding)
    assert len(finding.case.instructions()) <= 12 and len(re.findall("= sext", text)) == 1, text
    assert not replay(text, tmp_path)
    assert replay(text.replace("= sext", "= zext"), tmp_path)
