"""rulec refuses a faulty rule, and says where it is."""
import subprocess

import pytest
from support import ROOT, built


def compile_rules(tmp_path, text):
    source = tmp_path / "test.rules"
    source.write_text(text)
    command = [built("rules/rulec"), tmp_path, tmp_path / "test.inc", source, ROOT / "dag/ops.def"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("rule, complaint", [
    ("(plus a b) => a", "no operation is called 'plus'"),
    ("(add a) => a", "'add' takes 2 inputs"),
    ("(add a b) => c", "'c' is not bound"),
    ("(add a 1) => a", "write (const 1)"),
    ("(add a (const c)) => (sub a c)", "write (const c)"),
    ("(add a b) => (sext_in a b)", "the node 'b' stands where a number belongs"),
    ("(sext_in a a) => a", "'a' stands for two kinds of thing"),
    ("(add:i32 a:i64 b) => a", "would have to be both"),
    ("(trunc:i8 x:i32) => (add x x)", "would have to be both"),
    ("(zext x) => x", "'zext' would have the type of its input"),
    ("(add:word a b) => a", "no type is called 'word'"),
    ("(add.fast a b) => a", "no flag is called 'fast'"),
    ("(add a b) if signed(a) => a", "signed() takes the name of a constant"),
    ("(add a b => a", "expected a name before '=> a'"),
    ("(add a b) a", "expected 'if' or '=>'"),
    ("(add a b) => let c = a", "the last step cannot be a 'let'"),
    ("(or:i32 a (xor b\n  (const 1))) => b", "shadowed by the one at"),
    ("(or (xor a b) c) if a == c => b", "test.rules:2"),
])
def test_faulty_rule(tmp_path, rule, complaint):
    result = compile_rules(tmp_path, f"rewrite test\n(or x (xor _ _)) => x # a comment\n\n{rule}\n")
    assert result.returncode == 1
    assert "test.rules:4: error: " in result.stderr
    assert complaint in result.stderr
    assert not (tmp_path / "test.inc").exists()


def test_a_guard_shadows_nothing(tmp_path):
    result = compile_rules(tmp_path, "rewrite test\n(sub a b) if a == b => (const 0)\n(sub a (const 0)) => a\n")
    assert result.returncode == 0
    assert '{"test.rules", 3, "(sub a (const 0)) => a"}' in (tmp_path / "test.inc").read_text()
