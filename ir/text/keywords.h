/* The words of the text format that stand for a number. The parser compares the other few by their spelling. */
#pragma once

#include "base/buffer.h"

enum keyword_kind {
  KEYWORD_NONE,
  KEYWORD_OPCODE,
  KEYWORD_FLAG,
  KEYWORD_TAIL,
  KEYWORD_TYPE,
  KEYWORD_FOREIGN_TYPE,
  KEYWORD_FILLER, /* enum ir_constant_kind */
  KEYWORD_ORDERING,
  KEYWORD_LINKAGE,
  KEYWORD_VISIBILITY,
  KEYWORD_UNNAMED_ADDR,
  KEYWORD_CONVENTION,
  KEYWORD_ATTRIBUTE,       /* enum ir_attribute */
  KEYWORD_OTHER_ATTRIBUTE, /* enum other_attribute */
  KEYWORD_FUNCLET,
  KEYWORD_DI_KIND,
  KEYWORD_DI_NUMBER,
  KEYWORD_DI_FIELD,  /* spelt with its colon; the offset of a 32-bit number in struct ir_di */
  KEYWORD_DI_HANDLE, /* the same, of a handle */
};

enum other_attribute {
  ATTRIBUTE_IGNORED,
  ATTRIBUTE_ALIGN,
  ATTRIBUTE_ALIGNSTACK,
  ATTRIBUTE_DEREFERENCEABLE,
  ATTRIBUTE_MEMORY,
  ATTRIBUTE_NOFPCLASS,
  ATTRIBUTE_NEWER,
};

struct keyword {
  uint64_t head; /* its first 8 bytes */
  const char *spelling;
  uint32_t value;
  uint8_t length;
  enum keyword_kind kind : 8;
};

enum { KEYWORD_SLOT_BITS = 10, SHORT_SLOT_BITS = 11 };

struct keywords {
  struct keyword slots[1 << KEYWORD_SLOT_BITS];
  uint16_t short_slots[1 << SHORT_SLOT_BITS]; /* the slots of some words of less than 8 bytes, by `head` alone */
};

const struct keywords *text_make_keywords(struct arena *arena);

/* `end` is where the memory that holds the word ends. */
static inline uint64_t head_of_word(struct span word, const char *end) {
  if (unlikely(end - word.data < 8)) return load_integer((const uint8_t *)word.data, (unsigned)word.length, false);
  uint64_t head = load_integer((const uint8_t *)word.data, 8, false);
  return word.length < 8 ? head & ((1ULL << 8 * word.length) - 1) : head;
}

static inline unsigned short_slot_of(uint64_t head) { return head * 0x9e3779b97f4a7c15ULL >> (64 - SHORT_SLOT_BITS); }

/* NULL if the word is none, or lost its place to a commoner one. `head` is all of it, and not 0. */
static inline const struct keyword *find_short_keyword(const struct keywords *keywords, uint64_t head) {
  const struct keyword *slot = &keywords->slots[keywords->short_slots[short_slot_of(head)]];
  return slot->head == head && slot->kind < KEYWORD_DI_FIELD ? slot : NULL;
}

/* An empty slot, of KEYWORD_NONE, if the word is none. The word is not empty. */
static inline const struct keyword *find_keyword(const struct keywords *keywords, struct span word, const char *end) {
  uint64_t head = head_of_word(word, end), rest = word.length << 8 | (uint8_t)word.data[word.length - 1];
  for (uint64_t i = (head + (rest << 20)) * 0x9e3779b97f4a7c15ULL >> (64 - KEYWORD_SLOT_BITS);; i++) {
    const struct keyword *slot = &keywords->slots[i % COUNT_OF(keywords->slots)];
    if (slot->head == head && slot->length == word.length &&
        (word.length <= 8 || memcmp(slot->spelling + 8, word.data + 8, word.length - 8) == 0))
      return slot;
    if (!slot->length) return slot;
  }
}
