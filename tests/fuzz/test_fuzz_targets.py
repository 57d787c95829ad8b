"""The fuzz targets without libFuzzer: on their seeds, on what `./dev fuzz` once found, and on seeded damage."""
import os
from random import Random

import pytest
import seeds
from support import ROOT, built, run

DAMAGED_INPUTS = 300


def verdicts(kind, inputs, folder):
    for index, contents in enumerate(inputs):
        (folder / str(index)).write_bytes(contents)
    printed = run(built("tests/fuzz/fuzz"), *map(str, range(len(inputs))), cwd=folder,
                  env={**os.environ, "FUZZ_KIND": kind, "FUZZ_ERRORS": "1", "TMPDIR": str(folder)})
    return printed.stdout.split()[1::2], printed.stderr


def damage(seed, rng):
    at = rng.randrange(len(seed))
    replacement = rng.choice([bytes([seed[at] ^ 1 << rng.randrange(8)]), b"\xff", b"", seed[at:at + 9]])
    return seed[:at] + replacement + seed[at + 1:]


@pytest.mark.parametrize("kind", seeds.KINDS)
def test_target(kind, tmp_path):
    good = list(seeds.KINDS[kind](tmp_path))
    found, errors = verdicts(kind, good, tmp_path)
    assert found == ["accepted"] * len(good), errors

    rng = Random(kind)
    bad = [path.read_bytes() for path in sorted(seeds.HERE.glob(f"findings/{kind}-*"))]
    bad += [damage(rng.choice(good), rng) for _ in range(DAMAGED_INPUTS)]
    found, _ = verdicts(kind, bad, tmp_path)
    assert len(found) == len(bad) and "refused" in found


def test_a_huge_count_anywhere_in_bitcode_allocates_nothing(tmp_path):
    """A run of ones turns whichever number it meets into one of up to 34 bits. A target has 64 MiB."""
    program = ROOT / "tests/object/program.cpp"
    whole = seeds.with_flags("", seeds.clang(program, "-c", "--target=mipsel-linux-gnu", "-g"))
    inputs = [whole[:at] + b"\xff" * (4 + at % 2) + b"\0" + whole[at + 5 + at % 2:] for at in range(0, len(whole), 3)]
    found, errors = verdicts("bitcode", inputs, tmp_path)
    assert {"accepted", "refused"} == set(found) and "out of memory" not in errors
