"""Random control flow, uniform and divergent, reducible or not, against each lane run on its own."""

import os
import random
import subprocess

import pytest
from gpu_emulator import gpu

MASK = 0xFFFFFFFF
WORK_ITEMS = 70  # the last wave is not full
SEEDS = int(os.environ.get("DAGMILL_SEEDS", "4"))
KERNELS, CROWDED = 25, 2
SHARED, OWN = ("u0", "u1", "u2"), ("d0", "d1", "d2")
OPERATIONS = {"add": int.__add__, "sub": int.__sub__, "xor": int.__xor__, "mul": int.__mul__}


class Program:
    """Blocks that update variables and branch on a bit of one. An edge leads back only while `steps` is small."""

    def __init__(self, rng, is_crowded):
        self.is_call = rng.random() < 0.3
        self.divergence = rng.choice((0.1, 0.4, 0.9))
        self.count = rng.randint(150, 200) if is_crowded else rng.randint(2, 14)
        self.backward = rng.choice((0, 0.2, 0.4))
        # So many far jumps are pending at once that lanes wait by number.
        self.is_crowded, self.loop_head = is_crowded, rng.choice((None, None, 1, 1, 1))
        self.blocks = [self.block(rng, index) for index in range(self.count)]

    def block(self, rng, index):
        updates = []
        for _ in range(rng.randint(0, 3)):
            target = rng.choice(SHARED + OWN)
            source = rng.choice(SHARED if target in SHARED else SHARED + OWN)
            updates.append((target, rng.choice(list(OPERATIONS)), source, rng.randrange(1, 200)))
        tested = rng.choice(OWN if rng.random() < self.divergence else SHARED)
        ahead = [min(index + rng.choice((1, 1, 1, 2, 3, 9)), self.count) for _ in range(2)]
        if index and rng.random() < self.backward:
            ahead[0] = rng.randint(max(1, index - 4), index)
        if self.is_crowded and self.loop_head:
            repeats = index and rng.random() < self.backward / 4
            ahead[0] = self.loop_head if repeats else rng.randint(index + 1, self.count)
        if self.is_crowded:
            ahead[1] = index + 1
        if self.is_crowded and not index:
            ahead[0] = 1
        flag = rng.choice(("set", "test", None, None, None))
        return updates, tested, rng.randrange(4), ahead, flag, rng.random() < 0.15

    def result(self, lane, seed):
        values = {name: seed + number for number, name in enumerate(SHARED)}
        values |= {name: (lane * (2 * number + 1) + seed) & MASK for number, name in enumerate(OWN)}
        index, steps, flag = 0, 0, False
        while index < self.count:
            updates, tested, bit, ahead, use, returns = self.blocks[index]
            for target, operation, source, constant in updates:
                values[target] = (OPERATIONS[operation](values[target], values[source]) + constant) & MASK
            taken = flag if use == "test" else bool(values[tested] >> bit & 1)
            flag = taken if use == "set" else flag
            if ahead[0] <= index:
                steps += 1
                taken = taken and steps < 9
            if returns and taken:
                return values[tested]
            index = ahead[not taken]
        total = flag
        for value in values.values():
            total = (total * 31 + value) & MASK
        return total

    def block_text(self, index):
        updates, tested, bit, ahead, use, returns = self.blocks[index]
        lines = [f"b{index}:"]

        def emit(text):
            lines.append(f"%t{index}.{len(lines)} = {text}")
            return f"%t{index}.{len(lines) - 1}"

        def load(name, kind="i32"):
            return emit(f"load {kind}, ptr addrspace(5) %{name}")

        for target, operation, source, constant in updates:
            value = emit(f"{operation} i32 {load(target)}, {load(source)}")
            lines.append(f"store i32 {emit(f'add i32 {value}, {constant}')}, ptr addrspace(5) %{target}")
        taken = emit(f"icmp ne i32 {emit(f'and i32 {load(tested)}, {1 << bit}')}, 0")
        if use == "set":
            lines.append(f"store i1 {taken}, ptr addrspace(5) %flag")
        elif use == "test":
            taken = load("flag", "i1")
        if ahead[0] <= index:
            steps = emit(f"add i32 {load('steps')}, 1")
            lines.append(f"store i32 {steps}, ptr addrspace(5) %steps")
            taken = emit(f"and i1 {taken}, {emit(f'icmp ult i32 {steps}, 9')}")
        lines.append(f"br i1 {taken}, label %{f'r{index}' if returns else f'b{ahead[0]}'}, label %b{ahead[1]}")
        if returns:
            lines.append(f"r{index}:")
            lines += self.leave(load(tested))
        return lines

    def leave(self, value):
        return [f"ret i32 {value}"] if self.is_call else [f"store i32 {value}, ptr addrspace(1) %at", "ret void"]

    def text(self, name):
        start = ["%lane = call i32 @llvm.amdgcn.workitem.id.x()",
                 "%at = getelementptr i32, ptr addrspace(1) %out, i32 %lane"]
        kernel = f"define amdgpu_kernel void @{name}(ptr addrspace(1) %out, i32 %seed) {{"
        head = [f"define internal i32 @{name}.body(i32 %lane, i32 inreg %seed) noinline {{"]
        lines = head if self.is_call else [kernel, *start]
        lines += [f"%{variable} = alloca i32, addrspace(5)" for variable in (*SHARED, *OWN, "steps")]
        lines += ["%flag = alloca i1, addrspace(5)", "store i1 false, ptr addrspace(5) %flag",
                  "store i32 0, ptr addrspace(5) %steps"]
        for number, (shared, own) in enumerate(zip(SHARED, OWN)):
            lines += [f"%{shared}.0 = add i32 %seed, {number}", f"store i32 %{shared}.0, ptr addrspace(5) %{shared}",
                      f"%{own}.0 = mul i32 %lane, {2 * number + 1}", f"%{own}.1 = add i32 %{own}.0, %seed",
                      f"store i32 %{own}.1, ptr addrspace(5) %{own}"]
        lines.append("br label %b0")
        for index in range(self.count):
            lines += self.block_text(index)
        lines += [f"b{self.count}:", "%last = load i1, ptr addrspace(5) %flag", "%s0 = zext i1 %last to i32"]
        for step, variable in enumerate(SHARED + OWN):
            lines += [f"%v{step} = load i32, ptr addrspace(5) %{variable}", f"%m{step} = mul i32 %s{step}, 31",
                      f"%s{step + 1} = add i32 %m{step}, %v{step}"]
        lines += [*self.leave(f"%s{len(SHARED + OWN)}"), "}"]
        if self.is_call:
            lines += [kernel, *start, f"%result = call i32 @{name}.body(i32 %lane, i32 inreg %seed)",
                      "store i32 %result, ptr addrspace(1) %at", "ret void", "}"]
        return "\n".join(lines)


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_each_lane_follows_its_own_path(tmp_path, chip, seed):
    rng = random.Random(f"{chip} {seed}")
    programs = {f"k{index}": Program(rng, index < CROWDED) for index in range(KERNELS)}
    source, module = tmp_path / "variables.ll", tmp_path / "flow.ll"
    bodies = "\n".join(program.text(name) for name, program in programs.items())
    source.write_text(f'target triple = "{gpu.TRIPLE}"\n{bodies}\n')
    subprocess.run(["opt-22", "-passes=mem2reg", "-S", source, "-o", module], check=True)
    level = "-O0" if seed % 3 == 2 else "-O2"
    code = gpu.dagmill_code(module, chip, level)

    launches = [gpu.Launch(name, [gpu.Buffer("I", [0] * WORK_ITEMS), gpu.Value("I", rng.randrange(1000))], WORK_ITEMS)
                for name in programs for _ in range(3)]
    gpu.run(code, *launches)
    for launch in launches:
        out, start = launch.arguments
        expected = [programs[launch.kernel].result(lane, start.value) for lane in range(WORK_ITEMS)]
        assert out.values == expected, launch.kernel
