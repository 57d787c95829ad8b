"""Seeded random kernels in C, for kernels/case.h. They are defined for every input, and always end."""

import random

LANES, SHARED, WIDE = ["a", "b", "c", "d"], ["p", "q"], ["w", "x"]


class Writer:
    """`p` and `q` start out the same in all lanes, and stay so until divergent code assigns them."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.labels = self.random.choice([0, 0, 2, 4, 6])
        self.unplaced = list(range(self.labels))
        self.loops = 0

    def value(self, depth, is_shared=False):
        pick = self.random.choice
        if depth == 0:
            constant = f"{pick([0, 1, 7, 64, 65, 4095, self.random.getrandbits(32)])}u"
            return pick([*SHARED, "n", constant] if is_shared else [*LANES, *LANES, *SHARED, "id", constant])
        left, right = (self.value(self.random.randrange(depth), is_shared) for _ in range(2))
        forms = [f"{left} {operator} {right}" for operator in "++-*^&|"]
        forms += [f"{left} >> {right} % 32", f"{left} << {right} % 32", f"(u32)((int){left} >> {right} % 32)",
                  f"{left} / ({right} | 1)", f"{left} % 13", f"table[{left} % 256]", f"(u32)(short){left}",
                  f"(u32)((u64){left} * {right} >> 32)", f"(u32)__builtin_popcount({left})",
                  f"{self.condition(depth - 1, is_shared)} ? {left} : {right}"]
        if not is_shared:
            forms += [f"local[{left} % 8]", f"(u32)({pick(WIDE)} >> {right} % 64)", f"helper({left}, {right})",
                      f"(u32)((float)({left} % 4096) * 0.75f + (float)({right} % 256))", f"(u32)flag + {left}"]
        return f"({pick(forms)})"

    def condition(self, depth, is_shared=False):
        left, right = self.value(depth, is_shared), self.value(0, is_shared)
        forms = [f"{left} & {1 << self.random.randrange(5)}", f"{left} < {right}", f"(int){left} > (int){right}",
                 f"{left} % 3 == {right} % 3"]
        return f"({self.random.choice(forms if is_shared else [*forms, 'flag', 'w < x', f'!flag && {left} > 99'])})"

    def test(self):
        return self.condition(self.random.randrange(2), self.random.random() < 0.35)

    def simple(self, in_loop):
        pick = self.random.choice
        exits = ["break", "continue"] * in_loop + [f"return {self.value(1)}"]
        jumps = [f"if ({self.test()} && fuel-- > 0) goto l{label};" for label in range(self.labels)]
        return pick([f"{pick(LANES)} += {self.value(3)};", f"{pick(LANES)} = {self.value(2)};",
                     f"{pick(LANES)} ^= {self.value(1)};", f"{pick(SHARED)} += {self.value(2, True)};",
                     f"{pick(WIDE)} = {pick(WIDE)} {pick('+-*^')} ((u64){self.value(1)} << {pick(range(33))});",
                     f"local[{self.value(0)} % 8] = {self.value(1)};", f"flag = {self.condition(1)};",
                     f"if ({self.test()} && {self.test()}) {pick(exits)};", *jumps])

    def statement(self, depth, in_loop):
        kind = self.random.randrange(9) if depth else 8
        if kind < 2:
            otherwise = f" else {self.block(depth - 1, in_loop)}" if kind else ""
            return f"if {self.test()} {self.block(depth - 1, in_loop)}{otherwise}"
        if kind == 2:
            self.loops += 1
            counter, bound = f"i{self.loops}", self.value(0, self.random.random() < 0.5)
            return f"for ({counter} = {bound} % 4; {counter} < 4; {counter}++) {self.block(depth - 1, True)}"
        if kind == 3:
            cases = [f"case {case}: {self.block(depth - 1, in_loop)}{self.random.choice(['', ' break;', ' break;'])}"
                     for case in self.random.sample(range(5), 3)]
            return f"switch ({self.value(0)} % 5) {{ {' '.join(cases)} }}"
        label = f"l{self.unplaced.pop()}: " if self.unplaced and self.random.random() < 0.2 else ""
        return label + self.simple(in_loop)

    def block(self, depth, in_loop, length=None):
        statements = [self.statement(depth, in_loop) for _ in range(length or self.random.randint(1, 3))]
        return "{\n" + "\n".join(statements) + "\n}"

    def kernel(self, name):
        """One in three is a function of its own, in which all arguments are divergent."""
        body = self.block(3, False, 8)
        text = f"""{{
            u32 a = id, b = table[id], c = id * n, d = 1, p = n, q = table[1], local[8] = {{id, n}};
            u32 {', '.join(f'i{i} = 0' for i in range(self.loops + 1))};
            u64 w = (u64)b * c, x = n;
            int fuel = 9;
            _Bool flag = b & 2;
            {body}
            {' '.join(f'l{label}: a += b;' for label in self.unplaced)}
            return a + 3 * b + 5 * c + 7 * d + 11 * p + 13 * q + (u32)(w + (x >> 9)) + local[a % 8] + flag;
        }}\n"""
        if self.random.randrange(3):
            return f"CASE({name}) {text}"
        return (f"NOINLINE u32 {name}_apart(u32 id, u32 n, const GLOBAL u32 *table) {text}"
                f"CASE({name}) {{ return id % 8 == 5 ? n : {name}_apart(id, n, table) + id; }}\n")


def source(seeds):
    return ('#include "case.h"\nstatic NOINLINE u32 helper(u32 a, u32 b) { return a & 1 ? a / (b | 1) : b - a; }\n' +
            "".join(Writer(seed).kernel(f"random{seed}") for seed in seeds))
