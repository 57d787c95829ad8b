"""Expressions that reach the selection rules. TOP is a lane's highest bit number, and LAST the highest lane number."""
from support.expressions import shape

ORDERS = "eq ne ult ule ugt uge slt sle sgt sge".split()
FLOAT_ORDERS = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno".split()
DIVISOR = "(or (and b 62) 1)"

INTEGERS = [
    *(f"({op} a {right})" for op in "add sub mul and or xor".split() for right in ("b", "5", "-7", "90", "64", "-17")),
    *(f"({op} a {DIVISOR})" for op in "sdiv udiv srem urem".split()),
    *(f"({op} a 7)" for op in "sdiv udiv".split()),
    *(f"({op} a {amount})" for op in "shl lshr ashr".split() for amount in ("3", "(and b TOP)")),
    *(f"(@{op} a {right})" for op in "smin smax umin umax".split() for right in ("b", "9")),
    *(f"(@{op}.sat a b)" for op in "sadd uadd ssub usub".split()),
    *(f"(@{op} a)" for op in "abs ctlz cttz ctpop bitreverse".split()),
    *(f"(select (icmp.{order} a {right}) b c)" for order in ORDERS for right in ("c", "2")),
    *(f"(sext:T (icmp.{order} a b))" for order in ORDERS),
    *(f"({op} a (mul b c))" for op in ("add", "sub")),
    *(f"({op} a (shl 1 (and b TOP)))" for op in ("or", "xor")),
    "(and a (xor (shl 1 (and b TOP)) -1))", "(xor (or a b) -1)", "(xor a -1)", "(@ctlz (xor a -1))",
    "(or (and a c) (and b (xor c -1)))", "(xor b (and (xor a b) c))", "(or (and a 7) (and b -8))",
    "(or (and a 90) (and b -91))", "(select (icmp.slt a b) c 0)", "(zext:T (icmp.ult a b))",
    "(select (xor (and (icmp.slt a b) (icmp.ult b c)) -1) a c)", "(select (or (icmp.eq a b) (icmp.ult b c)) a c)",
    "(@fshr a a 3)", "(@fshr a a b)", "(@fshl a b c)",
]
WIDE_INTEGERS = ["(@bswap a)", "(and a 257)", "(or a 257)", "(add a 1000)", "(xor a -32640)"]

FLOATS = [
    *(f"({op} a b)" for op in "fadd fsub fmul fdiv".split()),
    *(f"(@{op} a b)" for op in "minnum maxnum copysign".split()),
    *(f"(@{op} a)" for op in "fabs rint floor".split()),
    *(f"(select (fcmp.{order} a b) c b)" for order in FLOAT_ORDERS),
    *(f"(sext:I (fcmp.{order} a b))" for order in FLOAT_ORDERS),
    *(f"({op}.contract c (fmul.contract a 2.5))" for op in ("fadd", "fsub")),
    "(fsub.contract (fmul.contract a 2.5) c)", "(fsub (fmul a b) c)",
    "(fneg a)", "(@sqrt (@fabs a))", "(@fma a b c)", "(@fma (fneg a) b c)", "(fadd a 0.0)",
    "(fptosi:I a)", "(fptoui:I (@fabs a))", "(@fptosi.sat:I (fmul a 0x4200000000000000))", "(@fptoui.sat:I a)",
    "(sitofp:T (bitcast:I a))", "(uitofp:T (bitcast:I a))", "(bitcast:T (add (bitcast:I a) 1))",
]

SUM, INDEX = "(ADD a b)", "(and (extract (bitcast:I c) 0) LAST)"
LANES = [
    f"(extract {SUM} 0)", f"(extract {SUM} LAST)", f"(extract {SUM} {INDEX})", f"(insert a (extract {SUM} 1) {INDEX})",
    "(insert a (ADD (extract b 0) (extract c 1)) 1)", "(shuffle (insert a (ADD (extract b 0) (extract c 1)) 0) a [0])",
    f"(insert (insert (shuffle (insert a (extract b 1) 0) a [0]) (extract c 0) 1) (extract {SUM} 0) 0)",
    f"(select (icmp.ult {INDEX} 1) {SUM} (ADD b c))",
]
INTEGER_LANES = [
    f"(sext:i64 (extract {SUM} 1))", f"(zext:i64 (extract {SUM} 1))", f"(sext:i32 (extract {SUM} 1))",
    f"(zext:i32 (extract {SUM} 1))", "(add a [1 -2 3])", "(insert [1 2 3] (extract a 0) 1)",
    *(f"({op} a (shuffle (insert a (and (extract b 0) TOP) 0) a [0]))" for op in "shl lshr ashr".split()),
]

WORDS = [
    "(add a 100000)", "(add a (shl b 2))", "(and a 1048575)", "(and (add a b) -1048321)", "(and (lshr a 4) 255)",
    "(lshr (and a 4080) 4)", "(or (and a -4081) (shl (and b 255) 4))", "(sext:T (trunc:i8 (add a b)))",
    "(sext:T (trunc:i16 (add a b)))", "(sext:T (trunc:i5 (add a b)))", "(select (trunc:i1 (add a b)) b c)",
    "(sitofp:f32 a)", "(sitofp:f64 a)", "(zext:T (and (icmp.slt a b) (icmp.ult b c)))",
]
SCALARS = {
    "i32": [
        *(f"(add (mul ({op}:i64 a) ({op}:i64 b)) (shl (sext:i64 c) 20))" for op in ("sext", "zext")),
        *(f"(sub (shl (sext:i64 c) 20) (mul ({op}:i64 a) ({op}:i64 b)))" for op in ("sext", "zext")),
        "(zext:i64 (add a b))", "(zext:i64 (lshr (add a b) 1))", "(zext.nneg:i64 (@smax (add a b) 0))",
    ],
    "i64": [
        "(and a 1099511627775)", "(xor a 81985529216486895)", "(sext:T (trunc:i32 (add a b)))",
        "(ashr (shl (add a b) 32) 32)",
        "(add (trunc:i32 (lshr (add a b) 32)) 1)", "(add (trunc:i32 (ashr (add a b) 40)) 1)",
        "(add (and (trunc:i32 (lshr (add a b) 9)) 255) 1)",
        "(add (trunc:i32 (mul a b)) (trunc:i32 (lshr (mul a b) 7)))",
    ],
    "f32": ["(fpext:f64 a)"],
    "f64": ["(fptrunc:f32 a)", "(fadd a 0.1)", "(fptosi:i32 a)"],
}


def shuffles(lanes):
    half, evens = lanes // 2, range(0, lanes, 2)
    orders = [
        *([i + start + second for i in range(half) for second in (0, lanes)] for start in (0, half)),
        *([i + odd + second for i in evens for second in (0, lanes)] for odd in (0, 1)),
        *(range(odd, 2 * lanes, 2) for odd in (0, 1)),
        [1], range(1, lanes + 1), [i ^ 1 for i in range(lanes)], range(lanes - 1, -1, -1),
        [lanes if i == 1 else i for i in range(lanes)], [(5 * i * i + 3) % (2 * lanes) for i in range(lanes)],
    ]
    return [f"(shuffle {SUM} c [{' '.join(map(str, order))}])" for order in orders]


def cases_for(kind):
    lanes, element = shape(kind)
    bits, is_float = int(element[1:]), element[0] == "f"
    texts = FLOATS if is_float else INTEGERS + WIDE_INTEGERS * (bits > 8)
    if lanes:
        texts = texts + LANES + shuffles(lanes) + [text for text in INTEGER_LANES if not is_float and bits < 64
                                                   and f"ext:i{bits}" not in text]
    else:
        texts = texts + SCALARS[kind] + WORDS * (not is_float)
    words = {"TOP": bits - 1, "LAST": lanes - 1, "ADD": "fadd" if is_float else "add", ":T": f":{kind}",
             ":I": f":{kind.replace('f', 'i')}"}
    for word, value in words.items():
        texts = [text.replace(word, str(value)) for text in texts]
    through_floats = [("f32", f"(bitcast:f32 (add (bitcast:{kind} (fadd a b)) 1))")] * (lanes * bits == 32)
    return [(kind, text) for text in texts] + through_floats
