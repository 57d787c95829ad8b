/* Integer helpers that every folder uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

static inline uint64_t min_u64(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t max_u64(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint32_t min_u32(uint32_t a, uint32_t b) { return a < b ? a : b; }
static inline uint32_t max_u32(uint32_t a, uint32_t b) { return a > b ? a : b; }

/* All ones or all zeros, to choose without a branch. */
static inline uint32_t mask_if(bool condition) { return -(uint32_t)condition; }

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) & ~(alignment - 1);
}

static inline bool is_pow2(uint64_t value) { return value && !(value & (value - 1)); }
static inline unsigned count_ones(uint64_t value) { return (unsigned)__builtin_popcountll(value); }
static inline unsigned trailing_zeros(uint64_t value) { return value ? (unsigned)__builtin_ctzll(value) : 64; }
static inline unsigned leading_zeros(uint64_t value) { return value ? (unsigned)__builtin_clzll(value) : 64; }
static inline unsigned log2_floor(uint64_t value) { return 63 - leading_zeros(value | 1); }
static inline unsigned log2_ceil(uint64_t value) { return value <= 1 ? 0 : 64 - leading_zeros(value - 1); }

/* The low `bits` bits set; all 64 for any larger count. */
static inline uint64_t low_mask(unsigned bits) { return bits >= 64 ? ~0ULL : (1ULL << bits) - 1; }

/* The low `bits` bits (at least one) as a signed number. */
static inline int64_t sign_extend(uint64_t value, unsigned bits) {
  return bits >= 64 ? (int64_t)value : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline bool fits_signed(int64_t value, unsigned bits) { return sign_extend((uint64_t)value, bits) == value; }
static inline bool fits_unsigned(uint64_t value, unsigned bits) { return value <= low_mask(bits); }

/* Ones in the low bits only, and at least one. */
static inline bool is_low_mask(uint64_t value) { return value && !(value & (value + 1)); }

/* One unbroken run of ones. */
static inline bool is_run_of_ones(uint64_t value) { return value && is_low_mask(value | (value - 1)); }

/* Spreads a key into the high bits of the result. */
static inline uint64_t mix_bits(uint64_t key) { return (key ^ key >> 29) * 0x9e3779b97f4a7c15ULL; }

/* Into the second-level cache. */
static inline void prefetch_bytes(const void *first, size_t size) {
  enum { LINE_BYTES = 64 };
  for (size_t at = 0; at < size; at += LINE_BYTES) __builtin_prefetch((const char *)first + at, 0, 2);
}

/* Tests a profiler's hook. The benchmark builds once without them all, to show what they cost while unused. */
#ifdef WITHOUT_PROFILER
#define is_watching(hook) ((void)(hook), false)
#else
#define is_watching(hook) unlikely(hook)
#endif
