#!/bin/sh
# run.sh DAGMILL: from C to a running MIPS program, with the time of the middle step beside llc's.
set -eu
dagmill=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Compiles twenty times with the given tool, prints the mean time, and runs the result.
try() {
  start=$(date +%s%N)
  for _ in $(seq 20); do "$1" -O2 -filetype=obj -relocation-model=pic "$work/demo.bc" -o "$work/demo.o"; done
  awk -v tool="$1" -v time=$(($(date +%s%N) - start)) 'BEGIN { printf "%-16s %6.1f ms\n", tool, time / 20e6 }'
  mipsel-linux-gnu-gcc -static "$work/demo.o" -o "$work/demo"
  qemu-mipsel "$work/demo" >"$work/$2"
}

clang-22 --target=mipsel-linux-gnu -O2 -fPIC -c -emit-llvm "$(dirname "$0")/mandelbrot.c" -o "$work/demo.bc"
times=$(try "$dagmill" ours && try llc-22 theirs)
cat "$work/ours"
cmp "$work/ours" "$work/theirs"
printf '\nBoth objects print the same. Time to compile, start-up included (./dev bench has larger programs):\n%s\n' "$times"
