#!/bin/sh
# run.sh DAGMILL [PLUGIN]: from C to a running MIPS program, with the time to compile it beside LLVM's.
set -eu
source=$(dirname "$0")/mandelbrot.c
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

clang() { clang-22 --target=mipsel-linux-gnu -O2 -fPIC -c "$source" "$@"; }
back_end() { tool=$1 && shift && "$tool" -O2 -filetype=obj -relocation-model=pic "$work/demo.bc" "$@"; }

# try LABEL COMMAND...: compiles ten times, prints the mean time, and checks that the program prints what the first did.
try() {
  label=$1
  shift
  start=$(date +%s%N)
  for _ in $(seq 10); do "$@" -o "$work/demo.o"; done
  awk -v label="$label" -v time=$(($(date +%s%N) - start)) 'BEGIN { printf "  %-42s %6.1f ms\n", label, time / 10e6 }'
  mipsel-linux-gnu-gcc -static "$work/demo.o" -o "$work/demo"
  qemu-mipsel "$work/demo" >"$work/printed"
  [ -f "$work/expected" ] || cp "$work/printed" "$work/expected"
  cmp "$work/expected" "$work/printed"
}

clang -emit-llvm -o "$work/demo.bc"
echo "From IR to an object, start-up included (./dev bench has larger programs):"
try llc-22 back_end llc-22
try dagmill back_end "$1"
if [ $# -gt 1 ]; then
  echo "From C to an object:"
  try clang-22 clang
  try "clang-22 -fpass-plugin=dagmill-clang.so" clang -fpass-plugin="$2"
fi
printf "\nThe programs print the same. Here is dagmill's, under qemu:\n\n"
qemu-mipsel "$work/demo"
