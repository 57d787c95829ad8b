"""Blocks that follow each other without a choice."""
from pathlib import Path

import pytest
from support import DAGMILL, TARGETS, compile_and_run, execute, link, run

CHAIN = """
@format = private constant [3 x i8] c"%d\\00"
@start = global i32 20
declare i32 @printf(ptr, ...)
define i32 @main() {
entry:
  %start = load volatile i32, ptr @start
  br label %second
third:
  %pair = phi {i32, i32} [%made, %second]
  %value = extractvalue {i32, i32} %pair, 1
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  ret i32 0
unreached:
  br label %second
second:
  %passed = phi i32 [%start, %entry], [7, %unreached]
  %sum = add i32 %passed, 22
  %made = insertvalue {i32, i32} zeroinitializer, i32 %sum, 1
  br label %third
}
"""


def test_a_chain_passes_its_values_on(tmp_path: Path) -> None:
    assert compile_and_run(CHAIN, tmp_path, TARGETS["o32"]) == "42"


@pytest.mark.parametrize("level, jumps", [("-O0", 2), ("-O2", 0)])
def test_a_chain_is_one_block_when_optimized(level: str, jumps: int, tmp_path: Path) -> None:
    (tmp_path / "m.ll").write_text(CHAIN)
    graph = run(DAGMILL, "-mtriple=mipsel-linux-gnu", level, "--print-after=lower", "-filetype=null", tmp_path / "m.ll")
    assert (graph.stdout + graph.stderr).split().count("jump") == jumps


INVOKES = """
@format = private constant [4 x i8] c"%d \\00"
@_ZTIi = external constant ptr
declare i32 @printf(ptr, ...)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i32)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
define i32 @step(i32 %value, i32 %bad) {
  %throws = icmp eq i32 %value, %bad
  br i1 %throws, label %throw, label %return
throw:
  %object = call ptr @__cxa_allocate_exception(i32 4)
  call void @__cxa_throw(ptr %object, ptr @_ZTIi, ptr null)
  unreachable
return:
  %next = add i32 %value, 1
  ret i32 %next
}
define i32 @chain(i32 %bad) personality ptr @__gxx_personality_v0 {
entry:
  %a = invoke i32 @step(i32 0, i32 %bad) to label %second unwind label %shared
second:
  %b = invoke i32 @step(i32 %a, i32 %bad) to label %third unwind label %own
third:
  %passed = phi i32 [%b, %second]
  %c = invoke i32 @step(i32 %passed, i32 %bad) to label %done unwind label %shared
shared:
  %where = phi i32 [10, %entry], [%b, %third]
  %first = landingpad {ptr, i32} catch ptr null
  br label %caught
own:
  %other = landingpad {ptr, i32} catch ptr null
  %scaled = mul i32 %a, 20
  br label %caught
caught:
  %code = phi i32 [%where, %shared], [%scaled, %own]
  %pad = phi {ptr, i32} [%first, %shared], [%other, %own]
  %exception = extractvalue {ptr, i32} %pad, 0
  call ptr @__cxa_begin_catch(ptr %exception)
  call void @__cxa_end_catch()
  br label %done
done:
  %result = phi i32 [%c, %third], [%code, %caught]
  call i32 (ptr, ...) @printf(ptr @format, i32 %result)
  ret i32 0
}
define i32 @main() {
  call i32 @chain(i32 0)
  call i32 @chain(i32 1)
  call i32 @chain(i32 2)
  %status = call i32 @chain(i32 9)
  ret i32 %status
}
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_an_invoke_needs_a_block_only_for_a_shared_successor(tmp_path, level):
    source, output, target = tmp_path / "invokes.ll", tmp_path / "invokes.o", TARGETS["o32"]
    source.write_text(INVOKES)
    flags = (f"-mtriple={target.triple}", *target.flags, level, "--verify", "--print-after=lower")
    listing = run(DAGMILL, *flags, source, "-o", output).stderr
    chain = listing.split("; chain after lower")[1].split("; main after lower")[0]
    # The source's seven, two landings on the shared pad, and the last call's return.
    assert sum(line.startswith("block") for line in chain.splitlines()) == 7 + 2 + 1
    assert execute(link([output], tmp_path / "invokes", target, cxx=True), target) == "10 20 2 3 "
