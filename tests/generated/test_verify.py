"""--verify finds damage after each phase, and its message leads to a reproducer."""
import shlex

import pytest
from support import built, run

MODULE = "".join(f"define i32 @{name}(i32 %a, i32 %b) {{\n  %r = sub i32 %a, %b\n  ret i32 %r\n}}\n"
                 for name in ("bystander", "victim"))
FLAGS = {"mips": ("-mtriple=mipsel-linux-gnu",), "gpu": ("-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942")}


@pytest.mark.parametrize(("target", "phase"), [
    *(("mips", phase) for phase in ("lower", "combine", "loops", "legalize", "allocate")),
    ("gpu", "uniformity"), ("gpu", "allocate")])
def test_damage_is_reported(tmp_path, target, phase):
    def compile_damaged(module, *flags, status):
        return run(built("tests/generated/damage"), phase, module, *FLAGS[target], *flags, status=status,
                   cwd=tmp_path).stderr

    (tmp_path / "my module.ll").write_text(MODULE)
    assert compile_damaged("my module.ll", status=0) == ""
    message = compile_damaged("my module.ll", "--verify", status=1)
    assert f"my module.ll: function 'victim': internal error in phase '{phase}'" in message

    tool, *arguments = shlex.split(message.partition("To save a reproducer: ")[2].splitlines()[0])
    run(f"{tool}-22", *arguments, cwd=tmp_path)
    assert f"internal error in phase '{phase}'" in compile_damaged("bug.bc", "--verify", status=1)


@pytest.mark.parametrize(("attribute", "status"), [("", 1), ("noalias", 0)])
def test_stores_may_change_places_only_if_they_cannot_alias(tmp_path, attribute, status):
    (tmp_path / "stores.ll").write_text(f"""
define void @victim(ptr addrspace(3) {attribute} %p, ptr addrspace(3) %q) {{
  store ptr addrspace(3) %q, ptr addrspace(3) %p
  store ptr addrspace(3) %p, ptr addrspace(3) %q
  ret void
}}""")
    message = run(built("tests/generated/damage"), "schedule", tmp_path / "stores.ll", *FLAGS["gpu"], "--verify",
                  status=status).stderr
    assert ("reorders two accesses" in message) == bool(status)
