/* What every file of the emulator needs. Any failure ends the process with status 1. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UNUSED __attribute__((unused))
#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Fills whatever the hardware leaves undefined, so that code which counts on zeros goes wrong. */
enum { GARBAGE = 0xa5 };

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *allocate(size_t size, int fill) __attribute__((returns_nonnull));

/* Reads a descriptor to its end and closes it. A zero byte follows the contents. */
char *read_all(int descriptor, size_t *size);
char *read_file(const char *path, size_t *size);

/* Whether a name matches any of some shell patterns, separated by spaces. */
bool matches(const char *patterns, const char *name);

static inline uint64_t low_mask(unsigned bits) { return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1; }
static inline uint64_t field(uint64_t value, unsigned from, unsigned bits) { return value >> from & low_mask(bits); }
static inline bool bit(uint64_t value, unsigned index) { return value >> index & 1; }
static inline uint64_t align_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }
static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

static inline uint64_t with_field(uint64_t value, unsigned from, unsigned bits, uint64_t part) {
  return (value & ~(low_mask(bits) << from)) | (part & low_mask(bits)) << from;
}

static inline int64_t sign_extend(uint64_t value, unsigned bits) {
  return bits ? (int64_t)(value << (64 - bits)) >> (64 - bits) : 0;
}
