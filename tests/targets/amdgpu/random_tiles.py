"""Seeded random kernels in C, for kernels/tile.h: matrix multiplies on up to 600 registers of sums, among accesses
through pointers that alias and pointers that do not, barriers and hints to the scheduler."""

import random

SLICE, LDS_SLICE = 64, 4
MASKS = (0, 1, 2, 4, 8, 0x10, 0x20, 0x40, 0x80, 0x100, 0x200, 0x7f6)


class Writer:
    def __init__(self, seed, widths):
        self.random = random.Random(seed)
        self.widths, registers = [], self.random.choice([16, 64, 120, 200, 260, 400, 600])
        while sum(self.widths) < registers and len(self.widths) < 40:
            self.widths.append(self.random.choice(widths))
        self.words = [f"b{i}" for i in range(self.random.choice([2, 8, 24, 60]))]
        self.has_hints = self.random.random() < 0.4
        self.ids = (1, 3, 12)[seed % 3]

    def place(self, width=1):
        """`y` points into `x`, at a distance that only the run knows."""
        places = [f"{pointer}[{self.random.randrange(min(8, SLICE - width - 4))}]" for pointer in ("x", "y", "out")]
        if width == 1:
            places += [f"x[{self.random.choice(self.words)} % 8]", f"own[{self.random.randrange(LDS_SLICE)}]"]
        return self.random.choice(places)

    def element(self):
        index = self.random.randrange(len(self.widths))
        return f"s{index}[{self.random.randrange(self.widths[index])}]"

    def word(self):
        a, b = self.random.choices(self.words, k=2)
        return self.random.choice([a, a, f"({a} * 5 + {b})", f"({a} < {b} ? {a} : n)", self.place(), self.place(),
                                   f"table[lane + {self.random.randrange(200)}]", self.element()])

    def sums(self):
        """Two sums of one width, which are mostly the same."""
        target = self.random.randrange(len(self.widths))
        width = self.widths[target]
        source = self.random.choice([i for i, other in enumerate(self.widths) if other == width])
        return f"s{target}", f"s{source if self.random.random() < 0.2 else target}", width

    def product(self):
        target, source, width = self.sums()
        left = self.random.choice(["n", "(n >> 3)", f"table[{self.random.randrange(256)}]"])
        addend = f"(v{width}){{0}}" if self.random.random() < 0.04 else source
        return f"{{ u32 b = {self.word()}; {target} = MULTIPLY{width}({left}, b, {addend}); }}"

    def plain(self):
        """What only some of the lanes may do."""
        target, source, width = self.sums()
        word, vector = self.random.choice(self.words), f"*(GLOBAL v{width} *)&{self.place(width)}"
        if self.random.random() < 0.15:
            return self.random.choice([f"{target} ^= {source} >> 3;", f"{vector} = {source};", f"{target} += {vector};",
                                       f"{self.element()} += {self.word()};"])
        return self.random.choice([f"{word} += {self.word()};", f"{word} ^= {self.word()};",
                                   f"{self.place()} = {self.word()};"])

    def hint(self):
        mask = self.random.choice(MASKS)
        group = f"HINT(sched_group_barrier, {mask}, {self.random.randint(1, 4)}, {self.random.randrange(self.ids)});"
        return self.random.choice([f"HINT(sched_barrier, {mask});", f"HINT(s_setprio, {mask % 3});",
                                   f"HINT(iglp_opt, {self.random.randrange(4)});", *[group] * 5])

    def statement(self, depth):
        chance = self.random.random()
        if chance < 0.03 and depth:
            head = self.random.choice([f"if (n >> {self.random.randrange(8)} & 1)",
                                       f"for (u32 i{depth} = 0; i{depth} < n % 4; i{depth}++)"])
            return f"{head} {{\n{self.statements(depth - 1, self.random.randint(1, 24))}}}"
        if chance < 0.05:
            return f"if ({self.word()} & 4) {{ {self.plain()} {self.plain()} }}"
        if chance < 0.08:
            return f"{self.random.choice(self.words)} += read_partner(item, {self.random.randrange(LDS_SLICE)});"
        if chance < 0.2 and self.has_hints:
            return self.hint()
        return self.product() if chance < 0.55 else self.plain()

    def statements(self, depth, count):
        return "".join(self.statement(depth) + "\n" for _ in range(count))

    def kernel(self, name):
        sums = list(enumerate(self.widths))
        starts = "".join(f"v{width} s{i} = *(const GLOBAL v{width} *)&table[lane + {i}];\n" for i, width in sums)
        starts += "".join(f"u32 {word} = table[lane + {3 * i}];\n" for i, word in enumerate(self.words))
        ends = "".join(f"{{ GLOBAL v{width} *p = (GLOBAL v{width} *)&out[32]; *p = *p * 3 + s{i}; }}\n"
                       for i, width in sums)
        ends += "".join(f"out[31] = out[31] * 3 + {word};\n" for word in self.words)
        return f"""TILE({name}, {self.random.choice([256, 256, 512, 1024])}) {{
            u32 item = ITEM, lane = item % PERIOD;
            out += item * SLICE, x += item * SLICE;
            GLOBAL u32 *y = x + n % 5;
            __typeof__(&lds[0]) own = &lds[item * LDS_SLICE];
            for (u32 i = 0; i < LDS_SLICE; i++) own[i] = lane + i;
            {starts}{self.statements(1, 8)}
            for (u32 trip = 0; trip < n % 4; trip++) {{\n{self.statements(2, 20 + 2 * len(sums))}}}
            {self.statements(1, 8)}{ends}}}\n"""


def source(seeds, widths):
    return '#include "tile.h"\n' + "".join(Writer(seed, widths).kernel(f"tile{seed}") for seed in seeds)
