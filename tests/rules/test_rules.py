"""Checks every rewrite against the graph interpreter."""
import pytest
from support import ROOT, built, run

# A sanitized build draws other cases from the same seed. See "What remains unproven" in docs/testing.md.
pytestmark = pytest.mark.outside
SEED = "1"


@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "combine").glob("*.rules")))
def test_each_rule_fires_and_is_right(name):
    run(built("tests/rules/check-rules"), SEED, f"combine/{name}", cwd=ROOT, timeout=600)


@pytest.mark.parametrize("kind", ["accesses", "bytes", "lanes", "parameters", "loops", "divisions"])
def test_random_programs_keep_their_meaning(kind):
    run(built("tests/rules/check-rules"), SEED, kind, cwd=ROOT, timeout=600)


@pytest.mark.parametrize("target, folder", [("mips", "lower"), ("amdgpu", "legal")])
def test_each_rewrite_of_a_target_fires_and_is_right(target, folder):
    files = f"targets/{target}/{folder}/combine.rules", f"targets/{target}/ops.def"
    run(built("tests/rules/check-rules"), SEED, *files, cwd=ROOT, timeout=600)


def test_the_evaluator_agrees_with_the_host():
    run(built("tests/rules/evaluate_test"), timeout=600)
