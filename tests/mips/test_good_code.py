"""Plain IR gets the instructions that it should. Other tests check what they compute.

A case is a target, a type, an expression (see support/expressions.py) or a function's body, and the mnemonics that
must appear. `2*lw` must appear exactly twice, and so `0*lw` never."""
import re

import pytest
from mips_tools import VARIANTS
from support import compile_ir
from support.expressions import statements

WIDE = "(mul ({0}:i64 {1}) ({0}:i64 {2}))".format
SUM, LANE = "(add a b)", "(extract (add a b) 1)"


def with_pointers(body):
    return f"%a = load i32, ptr %a.at\n%b = load i32, ptr %b.at\n{body}\nret void"


def loop(body):
    return with_pointers(f"""br label %loop
        loop:
        %i = phi i32 [0, %0], [%next, %loop]
        {body}
        %next = add nuw nsw i32 %i, 1
        %more = icmp ne i32 %next, %a
        br i1 %more, label %loop, label %done
        done:""")


def byte_stores(shifts):
    return with_pointers("\n".join(f"%s{at} = lshr i32 %a, {shift}\n%t{at} = trunc i32 %s{at} to i8\n"
                                   f"%p{at} = getelementptr i8, ptr %out, i32 {at}\n"
                                   f"store i8 %t{at}, ptr %p{at}, align {1 if at else 4}"
                                   for at, shift in enumerate(shifts)))


def lane_of_load(flag, index):
    return with_pointers(f"%v = load {flag} <4 x i32>, ptr %c.at\n%r = extractelement <4 x i32> %v, i32 {index}\n"
                         "store i32 %r, ptr %out")


ACCUMULATORS = with_pointers("\n".join([
    *(f"%m{i}.0 = call i64 @llvm.mips.dpaq.sa.l.w(i64 {i + 1}, i32 %a, i32 %b)" for i in range(4)),
    *(f"%m{i}.1 = call i64 @llvm.mips.dpaq.sa.l.w(i64 %m{i}.0, i32 %b, i32 %b)" for i in range(4)),
    *(f"store volatile i64 %m{i}.1, ptr %out" for i in range(4))]))

CASES = [
    ("o32", "i32", "(udiv a 7)", "multu 0*divu"),
    ("o32", "i32", "(srem a 10)", "mult 0*div"),
    ("o32", "i32", "(mul a 9)", "sll addu 0*mul"),
    ("o32", "i32", "(sub (sdiv a b) (srem a b))", "1*div mflo mfhi"),
    ("o32", "i32", f"(add (add {WIDE('sext', 'a', 'b')} {WIDE('sext', 'b', 'c')}) {WIDE('sext', 'a', 'c')})",
     "2*madd 1*mflo 1*mfhi 0*mtlo"),
    ("o32", "i32", f"(sub (sub {WIDE('zext', 'a', 'b')} {WIDE('zext', 'b', 'c')}) {WIDE('sext', 'a', 'c')})",
     "msubu msub 1*mflo"),
    ("o32", "i32", f"(or (shl {SUM} 5) (lshr {SUM} 27))", "rotr 0*or"),
    ("o32", "i32", f"(or (or (shl {SUM} 24) (shl (and {SUM} 65280) 8)) "
                   f"(or (and (lshr {SUM} 8) 65280) (lshr {SUM} 24)))", "wsbh rotr 0*or"),
    ("o32", "i32", f"(and (lshr {SUM} 4) 255)", "ext 0*srl"),
    ("o32", "i32", "(or (and a -4081) (shl (and b 255) 4))", "ins 0*or"),
    ("o32", "i32", f"(ashr (shl {SUM} 24) 24)", "seb 0*sra"),
    ("o32", "i32", f"(and (lshr {SUM} 24) 255)", "srl 0*andi 0*ext"),
    ("o32", "i32", "(and a 255)", "lbu 0*andi"),
    ("o32be", "i32", "(ashr a 16)", "lh 0*sra"),
    ("o32", "i16", "(sext:i32 a)", "lh 0*seh"),
    ("o32", "i32", "(select (icmp.eq a 0) b c)", "movz|movn 0*beqz 0*bnez 0*sltiu"),
    ("o32", "i32", byte_stores((0, 8, 16, 24)), "1*sw 0*sb"),
    ("o32be", "i32", byte_stores((0, 8, 16, 24)), "wsbh 1*sw 0*sb"),
    ("o32", "i32", with_pointers("%p = getelementptr i8, ptr %out, i32 100000\nstore i32 %a, ptr %p\n"
                                 "%q = getelementptr i8, ptr %out, i32 100008\nstore i32 %b, ptr %q"), "1*lui 0*ori"),
    ("o32", "i32", with_pointers("store i32 %a, ptr %out\n%r = load i32, ptr %out\nstore i32 %r, ptr %c.at"), "1*lw"),
    ("o32", "i32", "%r = load i32, ptr %a.at, align 1\nstore i32 %r, ptr %out, align 1\nret void", "lwl lwr swl swr"),
    ("o32r6", "i32", "%r = load i32, ptr %a.at, align 1\nstore i32 %r, ptr %out\nret void", "1*lw 0*lbu"),
    ("strict-align", "i32", "%r = load i32, ptr %a.at, align 1\nstore i32 %r, ptr %out\nret void", "0*lw 4*lbu"),
    ("split-doubles", "f64", "(fadd a b)", "0*ldc1 0*sdc1"),
    ("o32", "i32", loop("%p = getelementptr [3 x i32], ptr %out, i32 %i\nstore i32 %b, ptr %p"), "0*move 0*sll"),
    ("o32r6", "i32", with_pointers("%less = icmp slt i32 %a, %b\nbr i1 %less, label %one, label %end\none:\n"
                                   "store i32 %a, ptr %out\nbr label %end\nend:"), "bgec|bltc 0*slt"),

    ("msa", "v4i32", lane_of_load("", 2), "0*ld.w 0*copy_s.w"),
    ("msa", "v4i32", lane_of_load("", "%a"), "0*ld.w 0*copy_s.w"),
    ("msa", "v4i32", lane_of_load("volatile", 2), "ld.w copy_s.w"),
    ("msa", "v4i32", f"(insert {SUM} poison 1)", "0*insert.w"),
    ("msa", "v4i32", f"(insert {SUM} undef 1)", "0*insert.w 0*move.v"),
    ("msa", "v4i32", f"(insert poison {LANE} 0)", "splati.w 0*copy_s.w"),
    ("msa", "v4i32", f"(insert (insert (insert (insert undef {LANE} 2) {LANE} 0) {LANE} 3) {LANE} 1)",
     "splati.w 0*insert.w"),
    ("msa", "v4i32", f"(extract (shuffle (insert {SUM} 7 3) c [3 4]) 2)", "0*addv.w 0*ld.w"),
    ("msa-big-endian", "i64", "(extract (bitcast:v2i32 (add a b)) 0)", "0*fill.d 0*copy_s.w"),
    ("msa", "v16i8", f"(zext:i32 {LANE})", "copy_u.b 0*andi"),
    ("msa-o32", "v8i16", f"(sext:i32 {LANE})", "copy_s.h 0*seh"),
    ("msa", "v4i32", "(or (and a c) (and b (xor c -1)))", "bsel.v|bmnz.v|bmz.v 0*or.v"),
    ("msa", "v4i32", "(or (and a 7) (and b -8))", "binsri.w|binsli.w 0*or.v"),
    ("msa", "v4i32", "(xor (or a b) -1)", "nor.v"),
    ("msa", "v8i16", "(select (icmp.ult a b) a b)", "min_u.h 0*clt_u.h"),
    ("msa", "v8i16", "(sub a (mul b c))", "msubv.h"),
    ("msa", "v4i32", "(add a 5)", "addvi.w 0*ldi.w"),
    *(("msa-big-endian", "v4i32", f"(shuffle {SUM} c [{lanes}])", f"{name}.w 0*vshf.b")
      for name, lanes in {"shf": "1 0 3 2", "ilvev": "0 4 2 6", "ilvod": "1 5 3 7", "ilvl": "2 6 3 7",
                          "ilvr": "0 4 1 5", "pckev": "0 2 4 6", "pckod": "1 3 5 7", "splati": "2"}.items()),
    ("msa", "v4i32", f"(shuffle {SUM} c [3 4 4 1])", "vshf.b"),

    ("dsp", "v4i8", "(shl (add a b) 3)", "addu.qb shll.qb"),
    ("dsp", "v2i16", "(select (icmp.slt a b) b c)", "cmp.lt.ph pick.ph"),
    ("dsp", "i32", ACCUMULATORS, "$ac1 $ac2 $ac3 4*mflo"),
]


def is_met(wish, words):
    count, _, names = wish.rpartition("*")
    found = sum(map(words.count, names.split("|")))
    return found == int(count) if count else found > 0


@pytest.mark.parametrize("name", sorted({case[0] for case in CASES}))
def test_expected_instructions(tmp_path, name):
    cases = [case[1:] for case in CASES if case[0] == name]
    source = tmp_path / "cases.ll"
    source.write_text("".join(f"define void @f{number}(ptr %a.at, ptr %b.at, ptr %c.at, ptr %out) nounwind {{\n"
                              f"{statements(kind, text)[0] if text[0] == '(' else text}\n}}\n"
                              for number, (kind, text, _) in enumerate(cases)))
    assembly = compile_ir(source, tmp_path / "cases.s", VARIANTS[name]).read_text()
    wrong = []
    for number, (_, text, expected) in enumerate(cases):
        code = re.search(rf"(?s)\nf{number}:(.*?)(?=\nf\d+:|$)", assembly)[1]
        words = re.findall(r"[$\w.]+", code)
        if unmet := [wish for wish in expected.split() if not is_met(wish, words)]:
            wrong.append(f"{text}\nshould have {unmet}:{code}")
    assert not wrong, "\n".join(wrong)


def test_a_loop_does_not_build_long_constants_even_when_registers_run_out(tmp_path):
    body = "\n".join(f"%x{at} = xor i32 %i, {0x12345678 + at * 0x10001}\nstore volatile i32 %x{at}, ptr %out"
                     for at in range(40))
    source = tmp_path / "loop.ll"
    source.write_text(f"define void @f(ptr %a.at, ptr %b.at, ptr %out) nounwind {{\n{loop(body)}\n}}\n")
    assembly = compile_ir(source, tmp_path / "loop.s", VARIANTS["o32"]).read_text()
    words = re.findall(r"\w+", assembly)
    assert words.count("ori") == 40
    assert "ori" not in words[words.index("xor"):]
