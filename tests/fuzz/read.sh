#!/bin/sh
# read.sh bitcode|text SECONDS: fuzzes a reader under ASan and UBSan. Its corpus and findings stay in build-fuzz/.
set -eu
cd "$(dirname "$0")/../.."
corpus=build-fuzz/$1
mkdir -p "$corpus" build-fuzz/objects

sanitizers=address,undefined
newest_header=$(find base ir io tests/ir \( -name '*.h' -o -name '*.def' \) -exec ls -t {} + | head -n 1)
for source in base/*.c ir/*.c ir/*/*.c io/dwarf/*.c io/fragment.c tests/ir/print.c tests/fuzz/read_fuzzer.c; do
  object=build-fuzz/objects/$(echo "$source" | tr / _).o
  [ -f "$object" ] && [ -z "$(find "$source" "$newest_header" -newer "$object")" ] && continue
  clang-14 -std=gnu11 -D_GNU_SOURCE -I. -O1 -gline-tables-only -fsanitize=fuzzer-no-link,$sanitizers \
    -fno-sanitize-recover=all -c "$source" -o "$object"
done
clang-14 -fsanitize=fuzzer,$sanitizers build-fuzz/objects/*.o -o build-fuzz/read

for source in tests/debug/program.c tests/debug/program.cpp; do
  for version in 14 22; do
    "clang-$version" --target=mipsel-linux-gnu -O2 -g -w "$([ "$1" = text ] && echo -S || echo -c)" -emit-llvm "$source" \
      -o "$corpus/$(basename "$source").$version"
  done
done
if [ "$1" = text ]; then
  cp tests/ir/*.ll "$corpus"
else
  llvm-as-22 tests/ir/everything.ll -o "$corpus/everything"
  llvm-as-14 tests/ir/old.ll -o "$corpus/old"
fi
exec build-fuzz/read -max_total_time="$2" -timeout=20 -artifact_prefix=build-fuzz/ "$corpus"
