"""Expressions that reach AMDGPU's selection rules, by the type of their inputs. support/expressions.py has the syntax.

Each runs three times: with inputs that differ by lane, with uniform ones, and with only `c` differing."""

LESS, OTHER = "(icmp.slt a b)", "(icmp.ult b c)"
EXTREMES = "smin smax umin umax".split()


def integers(bits):
    return [
        *(f"({op} a b)" for op in "add sub mul and or xor".split()),
        *(f"({op} a (and b {bits - 1}))" for op in "shl lshr ashr".split()),
        *(f"(@{op} a b)" for op in EXTREMES),
        "(add (mul a b) c)", "(and a (xor b -1))",
    ]


def floats(kind):
    return [
        *(f"({op} a b)" for op in "fadd fsub fmul fdiv".split()),
        *(f"(@{op} a b)" for op in "minnum maxnum copysign".split()),
        *(f"(@{op} a)" for op in "fabs floor ceil trunc rint canonicalize".split()),
        "(@fma a b 0.5)", "(fneg a)", "(fneg (@fabs a))", "(select (fcmp.olt a b) b c)",
        *([] if kind[0] == "v" else [
            "(@ldexp a 3)", "(@frexp a 0)", "(@frexp a 1)", "(select (@is.fpclass a 256) b c)", "(fptosi:i32 a)",
            "(fptoui:i32 (@fabs a))", f"(sitofp:{kind} (fptosi:i32 a))", f"(uitofp:{kind} (fptoui:i32 (@fabs a)))"]),
    ]


WORDS = [
    *(f"(select ({op} {LESS} {OTHER}) a c)" for op in "and or xor".split()),
    *(f"(select ({op} {LESS} (xor (trunc:i1 c) 1)) a c)" for op in ("and", "or")),
    f"(sext:i32 (select {LESS} {OTHER} (xor (and {LESS} (icmp.eq a c)) 1)))",
    f"(sext:i32 (select (icmp.ult a c) {OTHER} (xor (or {LESS} (icmp.eq a c)) 1)))",
    *(f"({op} ({op} a c) b)" for op in "add mul and or xor".split()),
    *(f"({op} ({inner} a b) c)" for op, inner in (("add", "xor"), ("or", "and"))),
    *(f"({op} (shl a 3) b)" for op in ("add", "or")), "(shl (add a b) 3)", "(xor (xor a b) -1)",
    f"(add c (zext:i32 {LESS}))", f"(sub c (zext:i32 {LESS}))", f"(sub c (sext:i32 {LESS}))",
    *(f"({op} a 7)" for op in ("udiv", "sdiv")), "(mul (lshr a 8) (lshr b 8))",
    "(trunc:i32 (lshr (mul (zext:i64 (lshr a 8)) (zext:i64 (lshr b 8))) 32))",
    "(trunc:i32 (lshr (mul (sext:i64 (ashr a 8)) (sext:i64 (ashr b 8))) 32))",
    *(f"(@{op}.sat a b)" for op in "sadd uadd ssub usub".split()),
    "(and (lshr a 4) 1023)", "(lshr (and a 4080) 4)", "(ashr (shl a 3) 20)", "(sext:i32 (trunc:i8 (lshr (add a b) 5)))",
    "(sext:i32 (trunc:i5 (add a b)))", "(or (and a c) (and b (xor c -1)))", "(or (and a 255) (and b -256))",
    "(or (lshr (add a b) 24) (and (shl (add a c) 8) -65536))",
    "(xor b (and (xor a b) c))", "(@fshl a a b)", "(@fshr a b c)",
    *(f"(@{op} a)" for op in "bswap bitreverse ctlz cttz ctpop abs".split()),
    "(@smin (@smax a -5) 90)", "(@smax (@smin a 90) -5)", "(@umin (@umax a 5) 90)", "(@umax (@umin a 90) 5)",
    *(f"(@{op} (@{op} a b) c)" for op in EXTREMES),
    "(add (mul (zext:i64 a) (zext:i64 b)) (shl (zext:i64 c) 9))", "(zext:i64 (add a b))", "(sext:i64 (add a b))",
]
PACKED = ["(extract (ADD a b) 0)", "(extract (ADD a b) 1)", "(shuffle (ADD a b) c [1 2])", "(shuffle (ADD a b) c [1])"]
TUPLES = ["(extract a (and (extract c 0) 3))", "(insert a (extract b 1) (and (extract c 0) 3))", "(add a b)",
          "(shuffle (add a b) c [1])", "(add a [1 2 3 4])", "(select (trunc:i1 (extract c 0)) a 7)"]

CASES = {
    "i32": integers(32) + WORDS,
    "i64": integers(64) + ["(trunc:i32 (add a b))", "(@ctpop a)", "(@fshl a b c)", "(sitofp:f32 a)",
                           "(trunc:i32 (@bswap a))", "(trunc:i32 (udiv a (or b 1)))",
                           "(xor a 81985529216486895)", "(lshr (sub a b) 32)", "(lshr (add a b) 32)",
                           "(trunc:i32 (lshr (mul (zext:i128 a) (zext:i128 b)) 64))"],
    "f16": floats("f16") + ["(fpext:f32 a)", "(@fma (fpext:f32 a) (fpext:f32 b) 0.5)",
                            "(fptrunc:f16 (fmul.contract (fpext:f32 a) 0.25))",
                            *(f"({op} (fneg (fpext:f32 a)) (fpext:f32 b))" for op in ("fadd", "fsub", "fmul"))],
    "f32": floats("f32") + ["(fptrunc:f16 a)", "(fpext:f64 a)", "(@minnum (@minnum a b) c)",
                            "(@maxnum (@maxnum a b) c)", "(@fma a b 2.5)", "(@minnum (@maxnum a -3.0) 20.0)"],
    "f64": floats("f64") + ["(fptrunc:f32 a)"],
    "v2i16": integers(16) + [text.replace("ADD", "add") for text in PACKED] + ["(add a [1 -2])"],
    "v2f16": floats("v2f16") + [text.replace("ADD", "fadd") for text in PACKED] + [
        "(fpext:f32 (extract (fadd a b) 1))", "(fptrunc:v2f16 (fsub.contract (fpext:v2f32 a) (fpext:v2f32 b)))"],
    "v4i32": TUPLES,
}
