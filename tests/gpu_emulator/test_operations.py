"""Conversions, matrices and the rarer accesses agree with models of them."""

import itertools
import math
import random
import re
import struct

import pytest
from gpu_emulator import gpu, numbers_model, snippets
from gpu_emulator.gpu import Buffer, Launch

WORDS = 64  # that each lane has in v[64:127], from its row of the buffer and back


def wrapped(target, body):
    """Waits for everything around the body, which so needs no care for hazards."""
    wait = "s_wait_idle" if "gfx12" in target else "s_waitcnt 0; s_nop 15; s_nop 7"
    rows = [(f"v[{64 + word}:{67 + word}]", f"s[2:3] offset:{4 * word}") for word in range(0, WORDS, 4)]
    loads = "; ".join(f"global_load_dwordx4 {registers}, v2, {place}" for registers, place in rows)
    stores = "; ".join(f"global_store_dwordx4 v2, {registers}, {place}" for registers, place in rows)
    return f"v_lshlrev_b32 v2, 8, v0; {loads}; {wait}; {body}; {wait}; {stores}"


def run_all(target, cases, folder):
    """Each case is a body and a number for each lane, which is its registers from v64. Returns those numbers after."""
    bodies = {f"k{number}": wrapped(target, body) for number, (body, _) in enumerate(cases)}
    code = snippets.build(target, bodies, folder, vgprs=128, lds=4096)
    launches = [Launch(name, [Buffer("B", b"".join(lane.to_bytes(4 * WORDS, "little") for lane in lanes))], len(lanes))
                for name, (_, lanes) in zip(bodies, cases, strict=True)]
    gpu.run(code, *launches)
    results = (bytes(launch.arguments[0].values) for launch in launches)
    return [[int.from_bytes(data[at:at + 4 * WORDS], "little") for at in range(0, len(data), 4 * WORDS)]
            for data in results]


def registers(first, bits):
    return f"v[{64 + first}:{63 + first + max(bits // 32, 1)}]"


def packed(items, bits, word=0):
    return sum(item % 2**bits << bits * index for index, item in enumerate(items)) << 32 * word


def items_of(number, bits, count, start=0):
    return [(number >> start + bits * index) % 2**bits for index in range(count)]


def width(name):
    return int(re.search(r"\d+$", name)[0])


def decode(chip, name, code):
    if name.endswith("f32"):
        return struct.unpack("f", struct.pack("I", code))[0]
    return code - (code >> 31 << 32) if name == "i32" else numbers_model.formats(chip)[name].decode(code)


def encode(chip, name, value):
    if name.endswith("f32"):
        return struct.unpack("I", struct.pack("f", value))[0]
    return value if name[0] == "i" else numbers_model.formats(chip)[name].encode(value)


# The mnemonic, the modifiers, and the bits at which the source and the result start.
PLAIN_CONVERSIONS = [("pk_fp8_f32", "", 0, 0), ("pk_bf8_f32", "op_sel:[0,0,1]", 0, 16)]
CONVERSIONS = {
    "gfx942": [*PLAIN_CONVERSIONS, ("f32_fp8", "src0_sel:BYTE_2", 16, 0), ("pk_f32_bf8", "src0_sel:WORD_1", 16, 0),
               ("sr_fp8_f32", "op_sel:[0,0,1,1]", 0, 24)],
    "gfx1201": [*PLAIN_CONVERSIONS, ("f32_bf8", "byte_sel:1", 8, 0), ("pk_f32_fp8", "", 0, 0),
                ("sr_bf8_f32", "byte_sel:2", 0, 16)],
    "gfx950": [
        *PLAIN_CONVERSIONS, ("pk_bf16_f32", "", 0, 0), ("pk_f16_f32", "", 0, 0), ("f32_bf16", "", 0, 0),
        ("sr_bf16_f32", "op_sel:[0,0,1]", 0, 16), ("scalef32_pk_fp8_bf16", "op_sel:[0,0,1]", 0, 16),
        ("scalef32_f16_bf8", "op_sel:[0,1,1]", 16, 16), ("scalef32_pk_f32_fp4", "op_sel:[1,1,0]", 24, 0),
        ("scalef32_pk_fp4_f32", "op_sel:[0,0,1,0]", 0, 8), ("scalef32_sr_pk_fp4_f16", "op_sel:[0,0,0,1]", 0, 16),
        ("scalef32_pk32_bf16_fp6", "", 0, 0), ("scalef32_pk32_bf6_f16", "", 0, 0),
        ("scalef32_2xpk16_fp6_f32", "", 0, 0), ("scalef32_sr_pk32_bf6_f32", "", 0, 0),
    ],
}


def conversion_case(chip, generator, name, modifiers, from_start, to_start):
    """The values are from v96 and the result from v64, or the reverse if it is the larger; v126 and v127 follow."""
    to, source = name.split("_")[-2:]
    count = 32 if re.search("pk32|pk16", name) else 2 if "pk_" in name else 1
    inputs = 2 if source == "f32" and count > 1 and "sr_" not in name else 1
    result_word, source_word = (0, 32) if width(to) > width(source) else (32, 0)
    size = count * width(source) // inputs
    operands = [registers(result_word, count * width(to))]
    operands += [registers(source_word + 16 * each, size) for each in range(inputs)]
    operands += ["v126"] * ("sr_" in name) + ["v127"] * ("scale" in name)
    lanes, expected = [], []
    for _ in range(64 if chip.startswith("gfx9") else 32):
        noise, exponent = generator.getrandbits(32), generator.randint(124, 130) if "scale" in name else 127
        if source == "f32":
            codes = [encode(chip, source, generator.randint(-99, 99) * 2.0**generator.randint(-14, 10))
                     for _ in range(count)]
        else:
            codes = [generator.getrandbits(width(source)) & ~(0x400 * (width(source) == 16)) for _ in range(count)]
        lanes.append(sum(packed(codes[each::inputs], width(source), source_word + 16 * each) << from_start
                         for each in range(inputs)) | packed([noise, exponent << 23], 32, 62))
        for code in codes:
            value = decode(chip, source, code) * 2.0**((exponent - 127) * (1 if width(to) > width(source) else -1))
            if to != "f32":
                value = numbers_model.formats(chip)[to].round(value, noise if "sr_" in name else None)
            expected.append(repr(value))
            noise = numbers_model.next_random(noise)

    def results(after):
        return [repr(decode(chip, to, code)) for lane in after
                for code in items_of(lane, width(to), count, 32 * result_word + to_start)]

    return (f"v_cvt_{name} {', '.join(operands)} {modifiers}", lanes), results, expected


def check_cases(target, made, folder):
    answers = run_all(target, [case for case, _, _ in made], folder)
    for ((body, _), results, expected), after in zip(made, answers, strict=True):
        assert results(after) == expected, body


@pytest.mark.parametrize("chip", CONVERSIONS)
def test_conversions(chip, tmp_path):
    generator = random.Random(1)
    check_cases(chip, [conversion_case(chip, generator, *each) for each in CONVERSIONS[chip]], tmp_path)


def wmma_slot(lanes, bits, depth, sparse_b, step):
    """(group of 16 lanes, item), as AMD's Matrix Instruction Calculator lists them for gfx12."""
    if bits == 16:
        run = 8 if sparse_b else 4
        return (step // run, step % run) if lanes == 64 else (step // run % 2, step % run + run * (step // run // 2))
    half, quarter = depth // 2, depth // 4
    if lanes == 32 or half * bits == 32:
        return step // half, step % half
    return step // half + 2 * (step // quarter % 2), step % quarter


def input_slot(target, size, bits, depth, sparse_b, step):
    if "gfx12" in target:
        return wmma_slot(snippets.lanes_of(target), bits, depth, sparse_b, step)
    run = depth * size // 64
    if run * bits == 256:
        return step % (depth // 2) // (run // 2), step % (run // 2) + run // 2 * (step // (depth // 2))
    return step // run, step % run


def output_slot(target, size, row):
    if "gfx12" not in target:
        return row // 4 % (64 // size), row % 4 + 4 * (row // (256 // size))
    return (row // 8, row % 8) if snippets.lanes_of(target) == 32 else (row // 8 + 2 * (row // 4 % 2), row % 4)


def matrix_case(target, generator, name, types):
    """A is from v64, B from v72 and C from v80; v126 and v127 hold indices or scales."""
    chip, count = target.removesuffix("-wave64"), snippets.lanes_of(target)
    output, size, depth = re.search(r"([a-z]+\d+)_(\d+)x\d+x(\d+)", name).groups()
    size, depth, sparse, scaled = int(size), int(depth), name[0] == "s", "scale" in name
    lanes, factors, sizes = [0] * count, [], []
    for which, kind in enumerate(types):
        steps, rows = depth // 2 if sparse and not which else depth, [[0] * depth for _ in range(size)]
        slots = [input_slot(target, size, width(kind), steps, sparse and which, step) for step in range(steps)]
        sizes.append((max(item for _, item in slots) + 1) * width(kind))
        for index, (step, (group, item)) in itertools.product(range(size), enumerate(slots)):
            value, lane = generator.randint(-2, 2), size * group + index
            lanes[lane] |= packed([encode(chip, kind, value)], width(kind), 8 * which) << item * width(kind)
            if steps < depth:
                place = 2 * (step % 2) + generator.getrandbits(1)
                lanes[lane] |= place << 32 * 62 + 2 * item
                step = step // 2 * 4 + place
            rows[index][step] = value
        for index, block in itertools.product(range(size), range(depth // 32) if scaled else []):
            exponent = generator.randint(0, 3)
            lanes[size * block + index] |= 127 + exponent << 32 * (62 + which) + 8
            rows[index][32 * block:32 * block + 32] = [x * 2**exponent for x in rows[index][32 * block:32 * block + 32]]
        factors.append(rows)
    places, expected = [], []
    for row, column in itertools.product(range(size), repeat=2):
        (group, item), addend = output_slot(target, size, row), generator.randint(-9, 9)
        places.append((size * group + column, 32 * 16 + item * width(output)))
        lanes[places[-1][0]] |= packed([encode(chip, output, addend)], width(output)) << places[-1][1]
        expected.append(addend + sum(a * b for a, b in zip(factors[0][row], factors[1][column], strict=True)))
    result = registers(16, size * size * width(output) // count)
    body = f"v_{name} {result}, {registers(0, sizes[0])}, {registers(8, sizes[1])}, {'v126' if sparse else result}"
    body += ", v126, v127 op_sel:[1,1,0] op_sel_hi:[0,0,0]" * scaled + " neg_lo:[1,1,0]" * ("iu" in name)
    if "f8f6f4" in name:
        body += " cbsz:{} blgp:{}".format(*(["fp8", "bf8", "fp6", "bf6", "fp4"].index(kind) for kind in types))

    def results(after):
        return [decode(chip, output, items_of(after[lane], width(output), 1, start)[0]) for lane, start in places]

    return (body, lanes), results, expected


GFX12_MATRICES = ["wmma_f32_16x16x16_bf16", "wmma_f16_16x16x16_f16", "wmma_f32_16x16x16_fp8_bf8",
                  "wmma_i32_16x16x16_iu4", "wmma_i32_16x16x32_iu4", "swmmac_f32_16x16x32_f16",
                  "swmmac_i32_16x16x32_iu8", "swmmac_i32_16x16x32_iu4", "swmmac_i32_16x16x64_iu4"]
MATRICES = {
    "gfx942": ["mfma_f32_16x16x8_xf32", "mfma_f32_32x32x16_bf8_fp8", "mfma_i32_16x16x32_i8", "smfmac_f32_16x16x32_f16",
               "smfmac_f32_32x32x32_fp8_bf8"],
    "gfx950": ["mfma_f32_32x32x16_bf16", "mfma_f32_16x16x128_f8f6f4 fp8 fp4", "smfmac_i32_16x16x128_i8",
               "mfma_scale_f32_32x32x64_f8f6f4 bf6 bf8", "mfma_scale_f32_16x16x128_f8f6f4 fp4 fp6"],
    "gfx1201": GFX12_MATRICES,
    "gfx1201-wave64": GFX12_MATRICES,
}


@pytest.mark.parametrize("target", MATRICES)
def test_matrices(target, tmp_path):
    generator, made = random.Random(2), []
    for name, *types in map(str.split, MATRICES[target]):
        named = re.split(r"x\d+x\d+_", name)[1].split("_")
        made.append(matrix_case(target, generator, name, types or [named[0], named[-1]]))
    check_cases(target, made, tmp_path)


def test_loads_into_lds_and_transposed_reads(tmp_path):
    lanes = [random.Random(lane).getrandbits(128) for lane in range(64)]
    fill = "s_mov_b32 m0, 64; s_nop 0; global_load_lds_dwordx4 v2, s[2:3]; s_waitcnt 0; v_lshlrev_b32 v3, 4, v0"
    reads = {"b64_tr_b16": (64, 16), "b64_tr_b8": (64, 8), "b64_tr_b4": (64, 4), "b96_tr_b6": (96, 6)}
    cases = [(f"{fill}; ds_read_{name} {registers(8, size)}, v3 offset:64", lanes) for name, (size, _) in reads.items()]
    for (size, bits), after in zip(reads.values(), run_all("gfx950", cases, tmp_path), strict=True):
        for lane in range(64):
            matrix = [item for each in lanes[lane & ~15:][:16] for item in items_of(each, bits, size // bits)]
            assert items_of(after[lane], bits, size // bits, 32 * 8) == matrix[lane % 16::16]


def test_swaps_of_lanes_and_counters(tmp_path):
    lanes = [packed([lane, 100 + lane], 32) for lane in range(64)]
    append = "s_mov_b32 m0, 8; ds_write_b32 v1, v1 offset:12; ds_append v64 offset:4; ds_consume v65 offset:4"
    bodies = ["v_permlane16_swap_b32 v64, v65", "v_permlane32_swap_b32 v64, v65", append]
    *swaps, counted = run_all("gfx950", [(body, lanes) for body in bodies], tmp_path)
    for size, after in zip((16, 32), swaps, strict=True):
        assert after == [packed([100 + lane - size, 100 + lane] if lane & size else [lane, lane + size], 32)
                         for lane in range(64)]
    assert counted == [packed([0, 64], 32)] * 64


@pytest.mark.parametrize(("chip", "format_bits"), [("gfx1030", 77 << 20), ("gfx1100", 63 << 20), ("gfx1201", 63 << 17)])
def test_image(chip, format_bits, tmp_path):
    """The buffer is an image of 16 by 32 texels of four floats, so each lane's registers are a row."""
    words = [format_bits | 3 << 30, 3 | 31 << 14, 0o7654 | 9 << 28, 0, 0, 0, 0, 2 | 2 << 3 | 1 << 15, 0, 1 << 20, 0]
    setup = "; ".join(f"s_mov_b32 s{9 + index}, {word}" for index, word in enumerate(words))
    setup += "; s_lshr_b64 s[4:5], s[2:3], 8; s_mov_b32 s8, s4; s_or_b32 s9, s9, s5; v_cvt_f32_u32 v4, v0"
    image = "s[8:15] dmask:0x6 dim:SQ_RSRC_IMG_2D"
    bodies = [f"v_mov_b32 v3, 5; image_load v[64:65], [v3, v0], {image}",
              f"v_mov_b32 v3, 2.25; image_sample_lz v[64:65], [v3, v4], {image.replace(' ', ', s[16:19] ', 1)}"]
    lanes = [packed([encode(chip, "f32", 100 * lane + word) for word in range(WORDS)], 32) for lane in range(32)]
    loaded, sampled = ([[decode(chip, "f32", code) for code in items_of(lane, 32, 2)] for lane in after]
                       for after in run_all(chip, [(f"{setup}; {body}", lanes) for body in bodies], tmp_path))
    assert loaded == [[100 * lane + 21, 100 * lane + 22] for lane in range(32)]
    assert sampled == [[max(100 * lane - 50, 0) + 4 * 1.75 + channel for channel in (1, 2)] for lane in range(32)]


@pytest.mark.parametrize(("chip", "word"), [("gfx942", 10 << 15 | 1 << 12), ("gfx1100", 43 << 12 | 3 << 28)])
def test_typed_buffer(chip, word, tmp_path):
    """Four signed normalized bytes, in reverse order."""
    resource = f"s_mov_b64 s[4:5], s[2:3]; s_mov_b32 s6, 4096; s_mov_b32 s7, {word | 0o4567}"
    body = f"{resource}; buffer_load_format_xyz v[64:66], v2, s[4:7], 0 offen"
    [[after]] = run_all(chip, [(body, [0x7F80C000])], tmp_path)
    first, second, third = (decode(chip, "f32", code) for code in items_of(after, 32, 3))
    assert (first, second) == (1, -1) and math.isclose(third, -64 / 127, rel_tol=1e-7)
