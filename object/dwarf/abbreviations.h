/* The numbers of abbreviations, and the forms of attributes. */
#pragma once

#include "object/dwarf/writer.h"

enum form {
  FORM_ADDRESS = 0x01,
  FORM_DATA_4 = 0x06,
  FORM_STRING = 0x08,
  FORM_BLOCK,
  FORM_BYTE_FLAG = 0x0c,
  FORM_SIGNED,
  FORM_STRING_OFFSET,
  FORM_UNSIGNED,
  FORM_REFERENCE = 0x13,
  FORM_SECTION_OFFSET = 0x17,
  FORM_EXPRESSION,
  FORM_FLAG,
  FORM_STRING_INDEX,
  FORM_ADDRESS_INDEX,
  FORM_TEXT = 0x80 | FORM_STRING, /* ours: a string that is no metadata */
};

/* Gives each attribute the form that it has in the module's version. */
void choose_forms(struct dwarf_module *dwarf);

#define NAMES (1ULL << AT_NAME | 1ULL << AT_SHORT_NAME | 1ULL << AT_LINKAGE_NAME)

static inline enum form form_of(const struct dwarf_writer *writer, const struct entry *entry,
                                enum attribute attribute) {
  return entry->indexes_strings && NAMES >> attribute & 1 ? FORM_STRING_INDEX : writer->dwarf->forms[attribute];
}

/* Drops from `entry` the attributes that its tag cannot have, sees that its abbreviation is defined, and returns the
 * number. */
uint32_t abbreviate(struct dwarf_writer *writer, struct entry *entry);
