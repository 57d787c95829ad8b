#!/bin/bash
# Stands in for ld.lld: lld and clang optimize the bitcode among the inputs, dagmill compiles it, and lld links.
# DAGMILL, DAGMILL_LLD and DAGMILL_CLANG name the three tools; DAGMILL_FLAGS adds flags for dagmill.
set -euo pipefail

die() {
  echo "dagmill-ld: error: $*" >&2
  exit 1
}

find_tool() {
  local name
  for name in "$@"; do command -v "$name" && return; done
  die "found none of: $*"
}

starts_with() { [ -f "$1" ] && [ "$(od -An -N4 -tx1 "$1" | tr -d ' ')" = "$2" ]; }

self=$(readlink -f "$0")
dagmill=${DAGMILL:-$(find_tool "${self%/*}/dagmill" dagmill)}
lld=${DAGMILL_LLD:-$(find_tool ld.lld-22 ld.lld)}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# HIP calls the multi-linker `lld`, which takes its flavor first.
[ "${1-}" != -flavor ] || shift 2
words=()
for word in "$@"; do
  if [[ $word = @* && -f ${word#@} ]]; then
    mapfile -d '' -O "${#words[@]}" words < <(xargs printf '%s\0' <"${word#@}")
  else
    words+=("$word")
  fi
done

level=-O2
flags=()
first_bitcode= # its position among the native words
native=()      # the command line without its bitcode files
previous=
for word in "${words[@]}"; do
  case ${word/#--/-} in
    -plugin-opt=O[0-3] | -lto-O[0-3]) level=-O${word: -1} ;;
    -plugin-opt=mcpu=*) flags+=("-mcpu=${word##*=}") ;;
    -plugin-opt=-mattr=* | -plugin-opt=-function-sections* | -plugin-opt=-data-sections*) flags+=("${word#*=}") ;;
    -gc-sections) flags+=(-function-sections -data-sections) ;;
    -shared | -pie) flags+=(-relocation-model=pic) ;;
  esac
  if [[ $previous != -o && $word != -* ]] && starts_with "$word" 4243c0de; then
    first_bitcode=${first_bitcode:-${#native[@]}}
  else
    native+=("$word")
  fi
  previous=$word
done
read -ra own_flags <<<"${DAGMILL_FLAGS-}"
flags+=("$level" "${own_flags[@]}")

if [ -z "$first_bitcode" ]; then
  "$lld" "$@"
  exit
fi

# One pass does both: it optimizes the full-LTO inputs into one module, and indexes the ThinLTO ones. Without the index,
# lld would write only one ThinLTO module; with several partitions, only one of those.
"$lld" "${words[@]}" --lto-emit-llvm --lto-partitions=1 "--thinlto-index-only=$work/thin.list" \
  "--thinlto-prefix-replace=;$work/index/" -o "$work/full.bc"

modules=()
[ ! -s "$work/full.bc" ] || modules+=("$work/full.bc")
if [ -s "$work/thin.list" ]; then
  clang=${DAGMILL_CLANG:-$(find_tool clang-22 clang)}
  jobs=()
  while IFS= read -r indexed; do
    input=${indexed#"$work/index/"}
    [ -f "$input" ] || die "$input: ThinLTO needs the members of archives as files, between --start-lib and --end-lib"
    modules+=("$work/thin${#modules[@]}.bc")
    jobs+=("$input" "-fthinlto-index=$indexed.thinlto.bc" "-o${modules[-1]}")
  done <"$work/thin.list"
  disassembler=$(find_tool "$(dirname "$(readlink -f "$(find_tool "$clang")")")/llvm-dis" llvm-dis)
  triple=$(sed -n '/^target triple/{s/.*"\(.*\)"/\1/p;q}' < <("$disassembler" "${jobs[0]}" -o - 2>/dev/null))
  printf '%s\0' "${jobs[@]}" | xargs -0 -n 3 -P "$(nproc)" "$clang" "--target=$triple" "$level" -w -c -emit-llvm -x ir
fi

[ ${#modules[@]} -eq 0 ] || "$dagmill" --quiet "${flags[@]}" "${modules[@]}"
"$lld" "${native[@]:0:first_bitcode}" "${modules[@]/%.bc/.o}" "${native[@]:first_bitcode}"
