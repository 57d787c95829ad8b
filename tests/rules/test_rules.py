"""Checks every rewrite against the graph interpreter. RULE_SEED chooses other cases."""
import os

import pytest
from support import BUILD, ROOT, built, run
from support.rules import rule_files

SEED = os.environ.get("RULE_SEED", "1")
ROUNDS = "100" if BUILD.name == "build" else "15"  # a sanitized build checks the first few of the same cases


def check(*what):
    run(built("tests/rules/check-rules"), SEED, ROUNDS, *what, cwd=ROOT, timeout=600)


@pytest.mark.parametrize("path", rule_files("rewrite"), ids=str)
def test_each_rule_fires_and_is_right(path):
    check(path, *[f"targets/{path.parts[1]}/ops.def"] if path.parts[0] == "targets" else [])


@pytest.mark.parametrize("kind", ["accesses", "bytes", "lanes", "parameters", "loops", "divisions"])
def test_random_programs_keep_their_meaning(kind):
    check(kind)


def test_the_evaluator_agrees_with_the_host():
    run(built("tests/rules/evaluate_test"), timeout=600)
