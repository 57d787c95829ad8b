/* One fragment on its way into an object: object.c places its pieces and symbols, and fields.c its relocations. */
#pragma once

#include "object/object.h"

struct placement {
  uint32_t section; /* MAP_ABSENT for a dropped piece */
  uint64_t offset;
};

/* Where a fragment's pieces and names went. */
struct commit {
  struct object *object;
  struct fragment *fragment;
  struct placement *pieces;
  uint32_t *names, *labels; /* symbols, or 0 until needed */
};

static inline struct placement place_of_label(const struct commit *commit, symbol_ref reference) {
  const struct label *label = &commit->fragment->labels.items[symbol_index(reference)];
  ensure(commit->object->arena->failure,
         label->piece != LABEL_UNBOUND && commit->pieces[label->piece].section != MAP_ABSENT);
  return (struct placement){commit->pieces[label->piece].section, commit->pieces[label->piece].offset + label->offset};
}

/* The object's symbol, which it makes if need be. */
uint32_t commit_symbol(struct commit *commit, symbol_ref reference);

/* A symbol's state, without making an entry for a label or a number. */
struct object_symbol peek_symbol(struct commit *commit, symbol_ref reference);

/* Fills in the piece's fields, and keeps for later what cannot be known yet. */
void commit_relocations(struct commit *commit, struct piece *piece);
