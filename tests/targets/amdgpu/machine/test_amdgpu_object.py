"""Code objects as a whole: LDS, metadata, ELF flags, assembly output, line tables and what is refused."""

import re
from pathlib import Path

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch
from support import DAGMILL, ROOT, run

LDS = Path(__file__).with_name("lds.ll")
TRIPLE = f"-mtriple={gpu.TRIPLE}"
OWN_CHOICES = r"\.([asv]gpr_|private_segment|uses_dynamic_stack)"


def compile_with(tool, module, output, *flags):
    run(tool, TRIPLE, "-O2", "-filetype=obj", *flags, module, "-o", output)
    return output


def interface(relocatable):
    """The header's ABI and flags, and the metadata but for the use of registers and stack."""
    header = run("llvm-readelf-22", "-h", relocatable).stdout
    notes = run("llvm-readelf-22", "--notes", relocatable).stdout.split("amdhsa.kernels", 1)[1]
    lines = [line.strip(" -") for line in notes.splitlines() if not re.search(OWN_CHOICES, line)]
    return re.findall(r"(?:ABI|Flags).*", header), lines


@pytest.mark.parametrize("lowered", [False, True])
@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_lds_variables_do_not_overlap(chip, lowered, tmp_path):
    module = LDS
    if lowered:
        module = tmp_path / "lowered.bc"
        run("opt-22", TRIPLE, f"-mcpu={chip}", "-passes=amdgpu-lower-module-lds", LDS, "-o", module)
    code = gpu.link(compile_with(DAGMILL, module, tmp_path / "lds.o", f"-mcpu={chip}", "--verify"))
    launches = [Launch(name, [Buffer("I", [0])], 64, dynamic_lds=256) for name in ("ab", "bc", "ac")]
    gpu.run(code, *launches)
    assert [launch.arguments[0].values for launch in launches] == [[123]] * 3


@pytest.mark.parametrize("flags", [["-mcpu=gfx90a", "-mattr=-xnack,+sramecc"],
                                   ["-mcpu=gfx942", "--amdhsa-code-object-version=5"],
                                   ["-mcpu=gfx1100", "-mattr=+cumode"]])
def test_interface_is_llcs(flags, tmp_path):
    ours = interface(compile_with(DAGMILL, LDS, tmp_path / "ours.o", *flags))
    theirs = interface(compile_with("llc-22", LDS, tmp_path / "theirs.o", *flags))
    assert ours == theirs


@pytest.mark.parametrize("chip", gpu.CHIPS)
@pytest.mark.parametrize("source", ["targets/amdgpu/kernels/calls.c", "gpu_emulator/kernels/programs.cl"])
def test_assembly_gives_the_same_code(source, chip, tmp_path):
    language = ["-cl-std=CL2.0", "-cl-no-stdinc"] if source.endswith(".cl") else ["-ffreestanding"]
    module = gpu.bitcode(ROOT / "tests" / source, chip, tmp_path, *language)
    text = run(DAGMILL, "-filetype=asm", module, "-o", "-").stdout
    codes = gpu.dagmill_code(module, chip), gpu.assemble(text, chip, tmp_path)
    listings = [run("llvm-objdump-22", "-s", "-j.text", code).stdout.split("Contents", 1)[1] for code in codes]
    contents = [re.sub(r"(?m)^ \w+", "", listing) for listing in listings]
    assert contents[0] == contents[1]
    ours, assembled = (run("llvm-readelf-22", "--notes", code).stdout.split("AMDGPU Metadata")[1] for code in codes)
    assert ours == assembled
    ours, assembled = (re.findall(r"\t\.amdhsa_.*", run("llvm-objdump-22", "-D", "-j.rodata", code).stdout)
                       for code in codes)
    assert ours and ours == assembled


def test_line_table(tmp_path):
    source = tmp_path / "lines.c"
    source.write_text("int triple(int *p) {\n  int x = *p;\n  return x * 3;\n}\n")
    code = gpu.dagmill_code(gpu.bitcode(source, "gfx942", tmp_path, "-g"), "gfx942")
    run("llvm-dwarfdump-22", "--verify", code)
    assert re.search(r"lines\.c:2\n(\s+s_waitcnt.*\n)?\s+flat_load_dword", run("llvm-objdump-22", "-dl", code).stdout)


CALLS_OUTSIDE = """
declare void @outside()
@pointer = addrspace(1) global ptr @outside
define void @called_back() {{
  call void asm sideeffect "", "{clobbers}"()
  ret void
}}
define amdgpu_kernel void @k() "amdgpu-flat-work-group-size"="1,{size}" {attributes} {{
  %loaded = load ptr, ptr addrspace(1) @pointer
  call void {callee}()
  ret void
}}
"""


@pytest.mark.parametrize("callee", ["@outside", "%loaded"])
@pytest.mark.parametrize(("size", "attributes", "clobbers", "counts"), [
    (512, "", "", (192, 64)), (256, '"amdgpu-waves-per-eu"="8"', "", (192, 64)), (256, "", "~{a99}", (228, 100)),
    (1024, '"amdgpu-agpr-alloc"="0"', "", (128, 0)), (1024, '"amdgpu-agpr-alloc"="14,64"', "", (128, 16)),
    (1024, "", "", (128, 0)), (768, "", "", (168, 40)), (1024, '"amdgpu-agpr-alloc"="0"', "~{a15}", None)])
def test_registers_for_a_callee_outside(size, attributes, clobbers, counts, callee, tmp_path):
    """It may use 128 VGPRs, or 64 of each kind, and may call back. A workgroup of 1024 leaves a wave 128 in all."""
    module = CALLS_OUTSIDE.format(size=size, attributes=attributes, clobbers=clobbers, callee=callee)
    result = run(DAGMILL, TRIPLE, "-mcpu=gfx942", "-", "-o", tmp_path / "k.o", input=module, status=int(not counts))
    if not counts:
        assert "the kernel 'k' calls a function outside the module" in result.stderr
        return
    found = dict(re.findall(r"\.([av])gpr_count: +(\d+)", run("llvm-readelf-22", "--notes", tmp_path / "k.o").stdout))
    assert (int(found["v"]), int(found["a"])) == counts


FRAME = (".text", ".cfi_sections .eh_frame, .debug_frame", "f: .cfi_startproc", ".cfi_def_cfa s32, 4", "s_nop 0",
         ".cfi_offset v40, 8", ".cfi_rel_offset s70, -8", ".cfi_register pc, s30", "s_nop 0", ".cfi_undefined exec",
         ".cfi_same_value exec_lo", ".cfi_undefined a3", ".cfi_restore 2600", "s_setpc_b64 s[30:31]", ".cfi_endproc")


def test_assembly_describes_its_frames_as_with_llc(tmp_path):
    (tmp_path / "m.ll").write_text("".join(f'module asm "{line}"\n' for line in FRAME))
    dumps = [run("llvm-dwarfdump-22", "--debug-frame",
                 compile_with(tool, tmp_path / "m.ll", tmp_path / "m.o", "-mcpu=gfx942")).stdout
             for tool in (DAGMILL, "llc-22")]
    ours, theirs = (re.findall(r"(?m)^ +(?:0x\w+: .*|.* factor: .*|Return .*)", dump) for dump in dumps)
    assert ours == theirs and len(ours) == 12
    module = 'define void @g() {\ncall void asm sideeffect ".cfi_undefined v1", ""()\nret void\n}\n'
    result = run(DAGMILL, TRIPLE, "-mcpu=gfx942", "-", "-filetype=null", input=module, status=1)
    assert re.search("function 'g'.*cfi_undefined.*no unwind table", result.stderr)


@pytest.mark.parametrize(("features", "status"), [("-dot7-insts", 1), ("-sdwa", 1), ("-dot7-insts,+dot7-insts", 0)])
def test_instruction_groups_stay_on(features, status, tmp_path):
    (tmp_path / "module.ll").write_text("define void @f() {\n ret void\n}\n")
    result = run(DAGMILL, TRIPLE, "-mcpu=gfx942", f"-mattr={features}", tmp_path / "module.ll", "-o",
                 tmp_path / "module.o", status=status)
    assert (features in result.stderr) == bool(status)


CONSTRUCTORS = """
extern int shared;
__attribute__((constructor(102))) static void second(void) { shared += 2; }
__attribute__((constructor(101))) static void first(void) { shared = 1; }
__attribute__((destructor)) static void last(void) { if (shared == 7) __builtin_trap(); }
__attribute__((constructor(103))) static void third(void) { if (shared == 3) __builtin_trap(); }
int shared = 7;
"""


@pytest.mark.parametrize("flags", [[], ["-g"], ["-S"]])
def test_constructors(flags, tmp_path):
    """A kernel traps if it has called its functions in order."""
    (tmp_path / "module.c").write_text(CONSTRUCTORS)
    code = gpu.dagmill_code(gpu.bitcode(tmp_path / "module.c", "gfx90a", tmp_path, "-O0", *flags), "gfx90a")
    assert re.findall(r"\.kind: +(\w+)", run("llvm-readelf-22", "--notes", code).stdout) == ["init", "fini"]
    for kernel in "init", "fini":
        with pytest.raises(gpu.RefusedError, match="s_trap"):
            gpu.run(code, gpu.Launch(f"amdgcn.device.{kernel}", []))


KERNEL = "define amdgpu_kernel void @k() {\n store volatile i8 0, ptr addrspace(3) @v\n ret void\n}\n"


@pytest.mark.parametrize(("flag", "variable", "problem"), [
    ("-mcpu=gfx803", "i8 poison", "'gfx803' is not supported"),
    ("-mattr=+wavefrontsize32", "i8 poison", "wavefrontsize32"),
    ("--amdhsa-code-object-version=4", "i8 poison", "version"),
    ("-O2", "[70000 x i8] poison", "70000 bytes of LDS"),
    ("-O2", "i8 1", "has an initializer"),
])
def test_refusals(flag, variable, problem, tmp_path):
    (tmp_path / "module.ll").write_text(f"@v = addrspace(3) global {variable}\n{KERNEL}")
    result = run(DAGMILL, TRIPLE, "-mcpu=gfx90a", flag, tmp_path / "module.ll", "-o", tmp_path / "out.o", status=None)
    assert result.returncode > 0 and problem in result.stderr


@pytest.mark.parametrize("signature, problem", [
    ("amdgpu_kernel void @f(ptr addrspace(3) byref(i32) %p)", "only by byref, through a 64-bit pointer"),
    ("amdgpu_kernel void @f(ptr addrspace(5) byval(i32) %p)", "only by byref"),
    ("void @f(ptr byval(i32) %p)", "not of the stack's size"),
])
def test_a_struct_argument_in_the_wrong_space_is_refused(signature, problem, tmp_path):
    (tmp_path / "module.ll").write_text(f"define {signature} {{\nret void\n}}\n")
    assert problem in run(DAGMILL, TRIPLE, "-mcpu=gfx90a", tmp_path / "module.ll", status=1).stderr
