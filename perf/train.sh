#!/bin/sh
# train.sh DAGMILL FOLDER: runs an instrumented dagmill on typical input, for a profile-guided build. The input is a
# part of dagmill's own source and perf/training, so that no benchmark is trained on. FOLDER keeps the IR for next time.
set -eu
dagmill=$(realpath "$1")
mkdir -p "$2"
folder=$(realpath "$2")
cd "$(dirname "$0")/.."

# Every header folder is named: clang would choose by which cross compilers are installed, even another target's.
o32="--target=mipsel-linux-gnu -isystem /usr/mipsel-linux-gnu/include"
n64="--target=mips64el-linux-gnuabi64 -isystem /usr/mips64el-linux-gnuabi64/include"
cxx=/usr/mipsel-linux-gnu/include/c++/12
cxx="-std=c++17 -isystem $cxx -isystem $cxx/mipsel-linux-gnu $o32"
gpu="--target=amdgcn-amd-amdhsa -nogpulib"
# The GPU has no C library, so it borrows the declarations of a 64-bit one.
gpu_c="$gpu -isystem /usr/mips64el-linux-gnuabi64/include -D_MIPS_SIM=3 -D_MIPS_SZLONG=64 -D_MIPS_SZPTR=64 \
  -D__mips_hard_float -D__MIPSEL__"

# inputs KIND/NAME 'CLANG FLAGS' SOURCE...: prints clang's arguments for each that is not made yet.
inputs() {
  name=$1 flags=$2
  shift 2
  mkdir -p "$folder/${name%/*}"
  for source in "$@"; do
    output=$folder/$name-$(echo "$source" | tr / -).bc
    [ -f "$output" ] || echo "$flags $source -o '$output'"
  done
}

cmp -s perf/train.sh "$folder/made-by" || rm -rf "$folder/optimized" "$folder/plain" "$folder/kernels"
cp perf/train.sh "$folder/made-by"
{
  inputs optimized/cxx "$cxx" perf/training/*.cpp
  inputs optimized/cxx-debug "$cxx -g" perf/training/*.cpp
  inputs plain/cxx "$cxx -O0 -g" perf/training/*.cpp
  inputs kernels/gfx942 "$gpu -mcpu=gfx942 -O3 -gline-tables-only -S" perf/training/*.cl
  inputs kernels/gfx1100 "$gpu -mcpu=gfx1100 -O3" perf/training/*.cl
  inputs kernels/gfx950 "$gpu -mcpu=gfx950 -O3 -gline-tables-only -S" perf/training/*.cl
  inputs kernels/gfx1201 "$gpu -mcpu=gfx1201 -O3 -gline-tables-only -S" perf/training/*.cl
  inputs optimized/o32 "$o32" ir/bitcode/*.c legalize/*.c examples/demo/*.c
  inputs optimized/n64 "$n64" dag/*.c object/elf.c object/object.c
  inputs optimized/debug "$o32 -g" rules/compiler/*.c
  inputs optimized/gpu "$gpu_c -mcpu=gfx942" base/sort.c base/dominators.c legalize/*.c
  inputs optimized/rdna "$gpu_c -mcpu=gfx1201" dag/known.c dag/block.c dag/flow.c dag/build.c
  inputs optimized/text "$o32 -S" ir/*.c
  inputs plain/n64 "$n64 -O0 -g" ir/text/*.c
} | xargs -r -L 1 -P "$(nproc)" clang-22 -O2 -fPIC -w -nostdlibinc -D_GNU_SOURCE -DNDEBUG -I. -Iinclude -MD -c -emit-llvm

"$dagmill" -j1 "$folder/optimized"
"$dagmill" -j1 -O0 "$folder/plain" "$folder"/optimized/o32-ir-*.bc
"$dagmill" -j1 -O3 -fp-contract=fast "$folder/kernels"
"$dagmill" -j1 -O3 -fp-contract=fast -filetype=asm "$folder"/kernels/gfx942-*.bc
"$dagmill" -j1 --profile="$folder/profile.json" "$folder"/optimized/o32-ir-*.bc
