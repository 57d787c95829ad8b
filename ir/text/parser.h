/* What the parts of the text reader share. Offsets are bytes into the input. */
#pragma once

#include "base/buffer.h"
#include "ir/make/attributes.h"
#include "ir/make/builder.h"
#include "ir/make/constants.h"
#include "ir/make/globals.h"
#include "ir/text/lexer.h"
#include "ir/text/text.h"

/* Things that a name or a number identifies. */
struct symbols {
  struct name_map names;
  struct number_map numbers;
};

static inline uint32_t find_symbol(const struct symbols *symbols, const struct token *name) {
  return name->is_number ? number_map_get(&symbols->numbers, name->number) : name_map_get(&symbols->names, name->text);
}

/* Fails if it is there already. */
void add_symbol(const struct lexer *lexer, struct symbols *symbols, const struct token *name, uint32_t index);

struct named_type {
  uint32_t offset; /* after `type` */
  const struct ir_type *type;
};

struct numbered_node {
  uint32_t offset, number;
};

/* What a body needs from its function's header. */
struct function_header {
  uint32_t parameters;
  struct ir_attachments attachments;
};

struct text_module {
  const struct keywords *keywords;

  /* Where each top-level definition starts. */
  index_array globals[IR_IFUNC + 1], comdats, attribute_groups, named_metadata;
  struct number_map bodies; /* from a function's start to an index into `body_spans` */
  ARRAY(struct span) body_spans;

  struct symbols type_symbols, comdat_symbols, group_symbols;
  struct number_map numbered_globals;
  ARRAY(struct named_type) types;
  struct ir_attribute_set *groups;
  struct function_header *headers; /* by global */
  struct number_map
      foreign_blocks; /* from the offset of a blockaddress's label to the block, if it is outside that body */

  /* A node's handle is its index here plus one; any other metadata's is its offset plus their count plus one. */
  ARRAY(struct numbered_node) nodes;
  struct number_map displaced_nodes; /* those whose number is not their index */
};

/* A blockaddress whose block is not known yet. */
struct block_reference {
  struct ir_block_address *address;
  struct token label;
};

struct parser {
  struct lexer lexer;
  const struct ir_module *module;
  struct text_module *text; /* only ir_freeze may change it */
  struct ir_types *types;
  struct arena *arena;
  uint32_t depth;
  bool defines_type;   /* named types may still be unresolved */
  bool behind_pointer; /* so the type does not matter */
  ARRAY(const struct ir_type *) type_stack;
  ARRAY(const struct ir_attribute_set *) parameter_sets;
  ARRAY(struct block_reference) block_references;
};

/* Leaves the lexer without a token. */
static inline void start_parser(struct parser *parser, const struct ir_module *module, struct ir_types *types) {
  *parser = (struct parser){.module = module, .text = module->text, .types = types, .arena = types->arena};
  parser->lexer = (struct lexer){.token.start = module->input.data,
                                 .end = module->input.data + module->input.length,
                                 .input = module->input,
                                 .keywords = module->text->keywords,
                                 .arena = types->arena};
}

/* Runs `step`. A failure that has no place in the input yet gets the one that `place` gives. */
void parse_locating_failure(struct parser *parser, void (*step)(struct parser *),
                            const char *(*place)(struct parser *));

static inline void enter_nesting(struct parser *parser) {
  if (++parser->depth > IR_MAX_NESTING)
    fail_at(&parser->lexer, parser->lexer.token.start, FAILURE_UNSUPPORTED,
            "a type or constant contains itself, or is nested more than %d deep", IR_MAX_NESTING);
}

/* Takes a comma, unless an attachment follows it. */
static inline bool accept_comma(struct lexer *lexer) {
  if (lexer->token.kind != ',') return false;
  bool is_plain = has_margin(lexer) && lexer->next[0] == ' ' && (lexer->next[1] == '!' || lexer->next[1] >= 'A');
  if ((is_plain ? lexer->next[1] : next_character(lexer)) == '!') return false;
  read_token(lexer);
  return true;
}

static inline uint32_t take_flags(struct lexer *lexer) {
  uint32_t flags = 0;
  while (lexer->token.keyword == KEYWORD_FLAG) flags |= accept_keyword(lexer, KEYWORD_FLAG, 0);
  return flags;
}

/* index.c */
bool at_definition(const struct lexer *lexer);

/* types.c */
const struct ir_type *parse_any_type(struct parser *parser);
uint32_t parse_address_space(struct parser *parser, uint32_t otherwise);
const struct ir_type *resolve_named_type(struct parser *parser, uint32_t index);

/* constants.c */
const struct ir_constant *parse_constant(struct parser *parser, const struct ir_type *type);
const struct ir_constant *parse_typed_constant(struct parser *parser);
const struct ir_global *find_global(const struct parser *parser, const struct token *name);
enum ir_predicate parse_predicate(struct lexer *lexer, enum ir_opcode opcode);
_Noreturn void fail_type_mismatch(const struct lexer *lexer, const struct token *name, const struct ir_type *actual,
                                  const struct ir_type *wanted) __attribute__((cold));

/* numbers.c */
const struct ir_constant *parse_number(struct parser *parser, const struct ir_type *type);

/* attributes.c */
const struct ir_attribute_set *parse_some_attributes(struct parser *parser);

static inline bool at_attribute(const struct token *token) {
  return token->keyword == KEYWORD_ATTRIBUTE || token->keyword == KEYWORD_OTHER_ATTRIBUTE ||
         token->kind == TOKEN_STRING || (token->kind == TOKEN_ATTRIBUTES && token->is_number);
}

static inline const struct ir_attribute_set *parse_attributes(struct parser *parser) {
  return at_attribute(&parser->lexer.token) ? parse_some_attributes(parser) : &ir_empty_attribute_set;
}

uint16_t parse_convention(struct lexer *lexer);

/* Takes the parameters' sets from the parser. */
const struct ir_attributes *make_attributes(struct parser *parser, const struct ir_attribute_set *function,
                                            const struct ir_attribute_set *result);

/* metadata.c */
ir_metadata parse_metadata(struct parser *parser);
struct ir_attachment parse_attachment(struct parser *parser);

/* body.c. Resolves references that are all to blocks of one function, by parsing it. */
void resolve_block_references(const struct ir_module *module, const struct block_reference *references, uint32_t count,
                              struct arena *arena);

/* Whether no '*', list of parameters or address space can follow the token. */
static inline bool ends_type(const struct lexer *lexer) {
  if (!has_margin(lexer)) return false;
  if (lexer->next[0] != ' ') return lexer->next[0] == ',';
  char first = lexer->next[1];
  return first == '%' || first > 'a' || (first >= '0' && first <= '9') || first == '@' || first == '[';
}

/* Nearly every type in a body is a short integer or a plain pointer. */
static inline const struct ir_type *parse_type(struct parser *parser) {
  struct lexer *lexer = &parser->lexer;
  const struct ir_type *type = NULL;
  if (lexer->token.kind == TOKEN_INTEGER_TYPE && lexer->token.number <= 64)
    type = parser->types->common->integers[lexer->token.number];
  else if (lexer->token.keyword == KEYWORD_TYPE)
    type = ir_simple_type(parser->types, (enum ir_type_kind)lexer->token.number);
  if (!type || !ends_type(lexer)) return parse_any_type(parser);
  advance_to_value(lexer);
  return type;
}
