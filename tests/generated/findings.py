"""The search for a case that fails, and a file that replays one."""
import re
import subprocess
from dataclasses import dataclass, replace

from generated.machines import MACHINES
from generated.program import Case, module_text
from generated.regions import Expectation
from gpu_emulator import gpu


@dataclass
class Finding:
    case: Case
    machine: object
    complaint: str


def first_wrong_result(module, cases, machine):
    for case, records in zip(cases, machine.run(module, cases), strict=True):
        for index, got in enumerate(records):
            if difference := case.wanted[index % len(case.wanted)].difference(got):
                return Finding(case, machine, f"in record {index}, {difference}")
    return None


def first_failure(cases, machine, folder):
    """The first case that gives a wrong result or stops the batch, if there is one."""
    module = folder / "cases.ll"
    module.write_text(module_text(cases))
    try:
        return first_wrong_result(module, cases, machine)
    except (AssertionError, gpu.RefusedError, subprocess.SubprocessError) as error:
        complaint = re.sub(r"/\S*/", "", str(error).strip())
    if len(cases) == 1:
        return Finding(cases[0], machine, complaint)
    half = len(cases) // 2
    return (first_failure(cases[:half], machine, folder) or first_failure(cases[half:], machine, folder) or
            Finding(cases[0], machine, f"only in a batch of {len(cases)}: {complaint}"))


def report(finding):
    """A module, with comments that say where it runs, on what, and which bits of which bytes it must change."""
    case, machine = finding.case, finding.machine
    notes = [*finding.complaint.splitlines(), " ".join(["machine:", machine.name, *machine.flags]),
             f"passes: {machine.passes}", f"lanes: {case.lanes}", f"common: {case.common.hex()}"]
    for record, wanted in zip(case.records, case.wanted):
        changes = [f"{offset}={byte:02x}" + f"/{mask:02x}" * (mask != 255)
                   for offset, (old, byte, mask) in enumerate(zip(record, wanted.data, wanted.mask))
                   if (byte, mask) != (old, 255)]
        notes += [f"record: {record.hex()}", " ".join(["leaves:", *changes])]
    return "".join(f"; {note.strip()}\n" for note in notes) + module_text([case])


def replay(text, folder):
    """The finding, if a report's module still gives a wrong result."""
    def notes(name):
        return re.findall(rf"(?m)^; {name}: ?(.*)", text)

    name, *flags = notes("machine")[0].split()
    machine = replace(MACHINES[name], flags=tuple(flags), passes="".join(notes("passes")))
    case = Case("", machine.dialect, {}, list(map(bytes.fromhex, notes("record"))), bytes.fromhex(*notes("common")),
                int(*notes("lanes")))
    for record, changes in zip(case.records, notes("leaves"), strict=True):
        case.wanted.append(wanted := Expectation(bytearray(record), bytearray(b"\xff" * len(record))))
        for offset, byte, mask in re.findall(r"(\d+)=(\w+)/?(\w*)", changes):
            wanted.data[int(offset)], wanted.mask[int(offset)] = int(byte, 16), int(mask or "ff", 16)
    (folder / "case.ll").write_text(text)
    return first_wrong_result(folder / "case.ll", [case], machine)
