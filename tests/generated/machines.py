"""Where cases run."""
import resource
import signal
import struct
from dataclasses import dataclass

from generated.program import Dialect
from gpu_emulator import gpu
from support import ROOT, Target, compile_ir, link, run
from targets.mips.mips_tools import STATIC, VARIANTS

LITTLE, BIG, GPU = Dialect("little"), Dialect("big"), Dialect("little", is_gpu=True)


def run_briefly(target, program, seconds, **options):
    """The limit is on processor time, so a busy machine does not matter."""
    def limit():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.setitimer(signal.ITIMER_PROF, seconds)

    return run(*target.qemu, program, status=None, preexec_fn=limit, **options)


def prepared(module, triple, passes):
    """Where opt itself crashes, the module runs as it is."""
    if not passes:
        return module
    output = module.with_suffix(".bc")
    text = module.read_text().replace(" contract", "")  # opt spreads it to products that are not exact
    result = run("opt-22", f"-mtriple={triple}", f"-passes={passes}", "-o", output, input=text, status=None)
    return module if result.returncode else output


@dataclass(frozen=True)
class Mips:
    name: str
    target: Target
    flags: tuple = ()
    passes: str = ""  # for opt to run first

    @property
    def dialect(self):
        return LITTLE if "el-" in self.target.triple else BIG

    def run(self, module, cases):
        """The final bytes of each record of each case."""
        module = prepared(module, self.target.triple, self.passes)
        code = compile_ir(module, module.with_suffix(".o"), self.target, *self.flags)
        if not (driver := module.with_name(f"driver-{self.name}.o")).exists():
            run(*self.target.gcc(), "-c", ROOT / "tests/support/run_cases.c", "-o", driver)
        program = link([code, driver], module.with_suffix(""), self.target)
        header = struct.Struct(">II" if self.dialect == BIG else "<II")
        feed = b"".join(header.pack(index, len(record)) + record
                        for index, case in enumerate(cases) for record in case.records)
        result = run_briefly(self.target, program, 0.5 + len(cases) / 50, input=feed, text=False)
        assert result.returncode == 0, f"the program exited with {result.returncode}"
        output = memoryview(result.stdout)
        for case in cases:
            size, count = len(case.records[0]), len(case.records)
            yield [output[index * size:][:size] for index in range(count)]
            output = output[count * size:]


@dataclass(frozen=True)
class Gpu:
    name: str
    flags: tuple = ()
    passes: str = ""  # for opt to run first
    dialect = GPU

    def run(self, module, cases):
        """Each lane has a record of its own. If there are more lanes than records, the records repeat."""
        def buffer(data):
            return gpu.Buffer("Q", memoryview(data).cast("Q"))

        launches = []
        for index, case in enumerate(cases):
            records = [case.records[lane % len(case.records)] for lane in range(case.lanes or len(case.records))]
            launches.append(gpu.Launch(f"case{index}.main", [buffer(b"".join(records)), buffer(case.common)],
                                       grid=len(records)))
        code = gpu.dagmill_code(prepared(module, gpu.TRIPLE, self.passes), self.name, *self.flags)
        gpu.run(code, *launches, options=("--max-instructions", "10000000"))
        for case, launch in zip(cases, launches):
            words, size = launch.arguments[0].values, len(case.records[0])
            data = struct.pack(f"<{len(words)}Q", *words)
            yield [data[start:start + size] for start in range(0, len(data), size)]


MACHINES = {**{name: Mips(name, target) for name, target in VARIANTS.items()
               if not {"-O0", STATIC} & set(target.flags)},  # any machine may get those
            **{chip: Gpu(chip) for chip in gpu.CHIPS}}
