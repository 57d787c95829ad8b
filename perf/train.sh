#!/bin/sh
# train.sh DAGMILL FOLDER: runs an instrumented dagmill on typical input, for a profile-guided build. The input is a
# part of dagmill's own source, so that no benchmark is trained on. FOLDER keeps the bitcode for the next time.
set -eu
dagmill=$(realpath "$1")
mkdir -p "$2"
folder=$(realpath "$2")
cd "$(dirname "$0")/.."

# make_inputs NAME 'CLANG FLAGS' SOURCE...
make_inputs() {
  name=$1 flags=$2
  shift 2
  for source in "$@"; do
    output=$folder/$name-$(echo "$source" | tr / -).bc
    [ -f "$output" ] || echo "$flags $source -o '$output'"
  done | xargs -r -L 1 -P "$(nproc)" clang-22 -O2 -fPIC -w -D_GNU_SOURCE -DNDEBUG -I. -Iinclude -c -emit-llvm
}

make_inputs o32 --target=mipsel-linux-gnu ir/bitcode/*.c legalize/*.c examples/demo/*.c
make_inputs n64 --target=mips64el-linux-gnuabi64 dag/*.c object/elf.c object/object.c
make_inputs debug '--target=mipsel-linux-gnu -g' rules/compiler/*.c
# The GPU has no C library, so it borrows the declarations of a 64-bit one.
make_inputs gpu "--target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -isystem /usr/mips64el-linux-gnuabi64/include \
  -D_MIPS_SIM=3 -D_MIPS_SZLONG=64 -D_MIPS_SZPTR=64 -D__mips_hard_float -D__MIPSEL__" \
  base/sort.c  base/dominators.c legalize/*.c
make_inputs text '--target=mipsel-linux-gnu -S' ir/*.c

"$dagmill" -j1 "$folder"
"$dagmill" -j1 -O0 "$folder"/o32-*.bc
"$dagmill" -j1 --profile="$folder/profile.json" "$folder"/o32-ir-*.bc
