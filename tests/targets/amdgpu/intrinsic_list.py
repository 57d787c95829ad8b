"""LLVM 22's llvm.amdgcn intrinsics, from llvm-22-dev's tables, each with a function that calls it."""

import json
import re
import subprocess

INCLUDE = "/usr/include/llvm-22"

# What stands for each overloaded type, where the usual choice is not one that the intrinsic takes.
USUAL = {"iAny": "i32", "fAny": "float", "pAny": "ptr addrspace(1)", "Any": "i32", "vAny": "<2 x i32>"}
OVERLOADS = {
    r".*nortn": [],
    r"trig": ["double"],
    r"image\.(sample|gather4|getlod|msaa)": ["<4 x float>"],
    r"image\.(load|store|getresinfo)|.*buffer\.(load|store)\.format|.*tbuffer": ["<4 x float>"],
    r"image\.atomic\.(f|.*flt)|.*buffer\.atomic\.f": ["float"],
    r"image\.atomic\.pk\.add\.f16": ["<2 x half>"],
    r"image\.atomic\.pk\.add\.bf16": ["<2 x bfloat>"],
    r"make\.buffer\.rsrc": ["ptr addrspace(8)"],
    r"ds\.(append|consume)": ["ptr addrspace(3)"],
    r".*atomic\.fm..\.num": ["float"],
    r"ds\.read\.tr6": ["<3 x i32>"],
    r"ds\.read\.tr16": ["<4 x i16>"],
    r"ds\.read\.tr|global\.load\.tr\.b64": ["<2 x i32>"],
    r"global\.load\.tr\.b128": ["<8 x i16>"],
    r"mfma\.scale": ["<8 x i32>", "<8 x i32>"],
    r"wmma\.f16.*tied": ["<16 x half>", "<16 x half>"],
    r"wmma\.bf16.*tied": ["<16 x i16>", "<16 x i16>"],
    r"wave\.reduce\.f": ["float"],
    r"(if|else|loop|end\.cf)\b": ["MASK", "MASK"],
    r"fcmp|icmp|ballot|inverse\.ballot": ["MASK"],
}
# The values of immediate arguments that cannot be zero, by position.
IMMEDIATES = {
    r"image\.(sample|gather4|getlod|msaa|load|getresinfo)": {0: 1},
    r"image\.store": {1: 15},
    r".*load\.(to\.)?lds": {2: 4},
    r"icmp": {2: 32},
    r"fcmp": {2: 1},
    r"s\.barrier\.": {0: -1},
    r"s\.sendmsg": {0: 1},
    r"ds\.ordered": {5: 1 << 24},
}


def first_match(table, name, otherwise):
    return next((value for pattern, value in table.items() if re.match(pattern, name)), otherwise)


def matrix_types(name):
    """On gfx12, in a wave of 32: the sum's and the factors'."""
    shape = re.fullmatch(r"s?wmmac?\.(\w+)\.16x16x(\d+)\.(bf16|f16|\D+([48]))(\...8)?", name)
    if not shape:
        return []
    elements = {"f32": "float", "f16": "half", "bf16": "i16", "i32": "i32"}
    counts = [int(shape[2]) // 4, int(shape[2]) // 2] if name[0] == "s" else [int(shape[2]) // 2]
    factors = [f"<{count * int(shape[4]) // 32} x i32>" if shape[4] else f"<{count} x {elements[shape[3]]}>"
               for count in counts]
    return [f"<8 x {elements.get(shape[1], 'float')}>", *(each.replace("<1 x i32>", "i32") for each in factors)]


def plain_type(record):
    name = record["VT"]["def"]
    if name == "iPTR":
        return f"ptr addrspace({record['Sig'][1] if len(record['Sig']) > 1 else 0})"
    count, element = re.fullmatch(r"(?:v(\d+))?(.*)", name).groups()
    element = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}.get(element, element)
    return f"<{count} x {element}>" if count else element


def mangled(kind):
    if vector := re.fullmatch(r"<(\d+) x (.*)>", kind):
        return f"v{vector[1]}{mangled(vector[2])}"
    if pointer := re.fullmatch(r"ptr addrspace\((\d)\)", kind):
        return f"p{pointer[1]}"
    return {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}.get(kind, kind)


def signature(records, intrinsic, name):
    """The results' types, the parameters', and the end of the name."""
    chosen, wanted, types = [], list(first_match(OVERLOADS, name, matrix_types(name))), []
    declared = [records[each["def"]] for each in intrinsic["RetTypes"] + intrinsic["ParamTypes"]]
    for record in declared:
        if record["isAny"]:
            kind = record["VT"]["def"]
            resource = ["<8 x i32>", "<4 x i32>"] if kind == "Any" and chosen and name.startswith("image") else []
            chosen.append(wanted.pop(0) if wanted else resource["<8 x i32>" in chosen] if resource else USUAL[kind])
    overloads = iter(chosen)
    for record in declared:
        types.append(next(overloads) if record["isAny"] else chosen[record["Number"]] if record["Number"] is not None
                     else plain_type(record))
    count = len(intrinsic["RetTypes"])
    return types[:count], types[count:], "".join(f".{mangled(kind)}" for kind in chosen)


def caller(records, intrinsic, name):
    results, parameters, suffix = signature(records, intrinsic, name)
    properties = [records[each["def"]] for each in intrinsic["IntrProperties"]]
    immediates = {each["ArgNo"] - 1 for each in properties if "ImmArg" in each["!superclasses"]}
    values = first_match(IMMEDIATES, name, {})
    arguments = [f"{kind} {values.get(index, 0)}" if index in immediates else f"{kind} %a{index}"
                 for index, kind in enumerate(parameters)]
    result = "void" if not results else results[0] if len(results) == 1 else f"{{{', '.join(results)}}}"
    call = f"call {result} @llvm.amdgcn.{name}{suffix}({', '.join(arguments)})"
    passed = ["ptr addrspace(1) %out"] + [each for each in arguments if "%" in each]
    body = f"%r = {call}\n  store {result} %r, ptr addrspace(1) %out" if results else call
    return f"define amdgpu_kernel void @{name.replace('.', '_')}({', '.join(passed)}) {{\n  {body}\n  ret void\n}}\n"


def callers():
    """By name, without the prefix. MASK in the text stands for the type of a lane mask."""
    command = ["llvm-tblgen-22", "--dump-json", f"-I{INCLUDE}", "-"]
    source = "#define TEST_INTRINSICS_SUPPRESS_DEFS\n"
    source += 'include "llvm/IR/Intrinsics.td"\ninclude "llvm/IR/IntrinsicsAMDGPU.td"\n'
    records = json.loads(subprocess.check_output(command, input=source, text=True))
    keys = [key for key in records["!instanceof"]["Intrinsic"] if key.startswith("int_amdgcn_")]
    names = {key: (records[key]["LLVMName"] or key.replace("_", ".")).split(".", 2)[2] for key in keys}
    return {name: caller(records, records[key], name) for key, name in names.items()}
