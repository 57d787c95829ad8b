/* Changes to text that are likelier than random bytes to leave it valid, and so to reach the later phases. */
#include <ctype.h>

#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

/* A word may become another of its row. */
static const char *const synonyms[] = {
    "0 1 2 3 4 5 7 8 15 16 17 31 32 33 63 64 65 127 128 255 256 4096 32767 32768 65535 65536 2147483647 2147483648 "
    "4294967295 4294967296 9223372036854775807 -1 -2 -128 -32768 -2147483648 -9223372036854775808 undef poison "
    "zeroinitializer",
    "i1 i2 i7 i8 i16 i24 i32 i33 i48 i64 i65 i96 i128 i129 i256 i1024",
    "half bfloat float double fp128 x86_fp80 ppc_fp128",
    "i32 i64 float double ptr {} {i8,i64} [0\tx\ti8] [3\tx\ti16] <1\tx\ti1> <2\tx\ti16> <4\tx\ti8> <3\tx\tfloat> "
    "<2\tx\ti64> <2\tx\tptr> <33\tx\ti1> void label token metadata",
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor",
    "fadd fsub fmul fdiv frem",
    "xchg add nand max umin fadd fmax uinc_wrap udec_wrap usub_sat",
    "zext sext trunc bitcast fpext fptrunc fptosi fptoui sitofp uitofp ptrtoint inttoptr addrspacecast",
    "eq ne ult ule ugt uge slt sle sgt sge oeq one olt ord uno ueq une true false",
    "unordered monotonic acquire release acq_rel seq_cst",
    "private internal weak weak_odr linkonce_odr common external extern_weak available_externally dso_local hidden "
    "thread_local",
    "noundef signext zeroext inreg nest returned byval(i64) byval([99\tx\ti8]) sret(i32) byref(i8)",
    "tail musttail notail",
    "void amdgpu_kernel\tvoid fastcc\tvoid amdgpu_gfx\tvoid",
    "null undef poison @f @g",
    "-O0 -filetype=asm -relocation-model=static -relocation-model=pic -float-abi=soft -frame-pointer=all "
    "-mattr=+msa,+fp64 -mattr=+dspr2 -mcpu=mips32 -mcpu=mips64r6 -print-after=all -dot -explain -function-sections",
    "-mtriple=mipsel-linux-gnu -mtriple=mips64-linux-gnuabi64 -mtriple=mipsisa32r6el-linux-gnu "
    "-mtriple=mips64el-linux-gnuabin32 -mtriple=amdgcn-amd-amdhsa",
    "-mcpu=gfx90a -mcpu=gfx942 -mcpu=gfx1100",
};

static bool is_in_word(char letter) { return isalnum((unsigned char)letter) || (letter && strchr("%@!$._-=", letter)); }
static bool is_in_line(char letter) { return letter != '\n'; }

static struct span around(struct span text, size_t at, bool (*belongs)(char letter)) {
  size_t start = at, end = at;
  while (start && belongs(text.data[start - 1])) start--;
  while (end < text.length && belongs(text.data[end])) end++;
  return (struct span){text.data + start, end - start};
}

static struct span pick(struct span text, bool (*belongs)(char letter), unsigned *seed) {
  return around(text, (size_t)rand_r(seed) % text.length, belongs);
}

static bool is_not_space(char letter) { return letter != ' '; }

static bool has_word(struct span row, struct span word) {
  while (row.length)
    if (span_equal(span_split(&row, ' '), word)) return true;
  return false;
}

/* A synonym, or else a word of the text with the same first letter. */
static struct span word_like(struct span word, struct span text, unsigned *seed) {
  for (size_t i = 0, first = (size_t)rand_r(seed); i < COUNT_OF(synonyms); i++) {
    struct span row = span_of(synonyms[(first + i) % COUNT_OF(synonyms)]);
    if (has_word(row, word)) return pick(row, is_not_space, seed);
  }
  for (unsigned tries = 0; tries < 50; tries++) {
    struct span other = pick(text, is_in_word, seed);
    if (other.length && other.data[0] == word.data[0] && !span_equal(other, word)) return other;
  }
  return pick(span_of(synonyms[0]), is_not_space, seed);
}

/* Replaces the words equal to `old` that lie within `range`. */
static void replace(struct buffer *out, struct span text, struct span range, struct span old, struct span new) {
  buffer_append(out, text.data, (size_t)(range.data - text.data));
  for (size_t at = 0; at < range.length;) {
    struct span word = is_in_word(range.data[at]) ? around(range, at, is_in_word) : (struct span){range.data + at, 1};
    at += word.length;
    if (span_equal(word, old)) word = new;
    buffer_append(out, word.data, word.length);
  }
  buffer_append(out, range.data + range.length, (size_t)(text.data + text.length - range.data) - range.length);
}

static void mutate(struct buffer *out, struct span text, unsigned *seed) {
  struct span word = pick(text, is_in_word, seed), line = around(text, (size_t)(word.data - text.data), is_in_line);
  int choice = rand_r(seed) % 8;
  if (word.length && choice < 6) {
    replace(out, text, choice < 3 ? word : choice < 4 ? line : text, word, word_like(word, text, seed));
    return;
  }
  struct span inserted = choice % 2 ? pick(text, is_in_line, seed) : SPAN("");
  size_t start = (size_t)(line.data - text.data), rest = start + (choice % 2 ? 0 : line.length);
  buffer_append(out, text.data, start);
  buffer_print(out, "%.*s\n", SPAN_ARGUMENTS(inserted));
  buffer_append(out, text.data + rest, text.length - rest);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
  static struct failure failure;
  static struct arena arena;
  if (!size || memchr(data, 0, size) || rand_r(&seed) % 3 == 0) return LLVMFuzzerMutate(data, size, capacity);
  if (!arena.failure) arena_init(&arena, &system_allocator, &failure);
  arena_reset(&arena, SIZE_MAX);
  struct buffer changed = {.arena = &arena};
  mutate(&changed, (struct span){(const char *)data, size}, &seed);
  if (!changed.length || changed.length > capacity) return LLVMFuzzerMutate(data, size, capacity);
  memcpy(data, changed.data, changed.length);
  return changed.length;
}
