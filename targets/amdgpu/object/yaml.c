/* Between the MessagePack of an object's metadata and the YAML that assembly has for it. */
#include <ctype.h>
#include <msgpack.h>
#include <strings.h>
#include <yaml.h>

#include "targets/amdgpu/object/directives.h"

enum { DEEPEST = 16 };

#define TEXT_TAG "!str"

enum scalar_kind { TEXT, NUMBER, IS_FALSE, IS_TRUE };

/* What a scalar without a tag stands for, with or without quotes, as llvm-mc reads it. */
static enum scalar_kind kind_of(struct span text) {
  static const char *const truths[] = {"false", "true", "no", "yes", "n", "y", "off", "on"};
  for (size_t i = 0; i < COUNT_OF(truths); i++)
    if (text.length == strlen(truths[i]) && !strncasecmp(text.data, truths[i], text.length))
      return i % 2 ? IS_TRUE : IS_FALSE;
  char digits[32] = {0}, *end;
  if (!text.length || text.length >= sizeof digits) return TEXT;
  (void)strtod(memcpy(digits, text.data, text.length), &end);
  return end == digits + text.length ? NUMBER : TEXT;
}

/* Writing */

/* Only between double quotes does an assembler leave comment marks and other quotes alone. */
static yaml_scalar_style_t style_of(struct span text) {
  for (size_t i = 0; i < text.length; i++)
    if (!isalnum((uint8_t)text.data[i]) && !strchr("_.-", text.data[i])) return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
  return text.length ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

static bool emit_scalar(yaml_emitter_t *emitter, struct span text, bool needs_tag) {
  yaml_event_t event;
  return yaml_scalar_event_initialize(&event, NULL, (const yaml_char_t *)TEXT_TAG,
                                      (const yaml_char_t *)(text.length ? text.data : ""), (int)text.length, !needs_tag,
                                      !needs_tag, style_of(text)) &&
         yaml_emitter_emit(emitter, &event);
}

static bool emit_value(yaml_emitter_t *emitter, const msgpack_object *value, unsigned depth);

static bool emit_array(yaml_emitter_t *emitter, msgpack_object_array array, unsigned depth) {
  yaml_event_t event;
  bool is_short = !array.size || array.ptr->type == MSGPACK_OBJECT_POSITIVE_INTEGER;
  bool works = yaml_sequence_start_event_initialize(&event, NULL, NULL, true,
                                                    is_short ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE) &&
               yaml_emitter_emit(emitter, &event);
  for (uint32_t i = 0; works && i < array.size; i++) works = emit_value(emitter, &array.ptr[i], depth);
  return works && yaml_sequence_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event);
}

static bool emit_map(yaml_emitter_t *emitter, msgpack_object_map map, unsigned depth) {
  yaml_event_t event;
  bool works = yaml_mapping_start_event_initialize(&event, NULL, NULL, true, YAML_BLOCK_MAPPING_STYLE) &&
               yaml_emitter_emit(emitter, &event);
  for (uint32_t i = 0; works && i < map.size; i++)
    works = emit_value(emitter, &map.ptr[i].key, depth) && emit_value(emitter, &map.ptr[i].val, depth);
  return works && yaml_mapping_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event);
}

static bool emit_value(yaml_emitter_t *emitter, const msgpack_object *value, unsigned depth) {
  char digits[24];
  switch (value->type) {
  case MSGPACK_OBJECT_BOOLEAN: return emit_scalar(emitter, value->via.boolean ? SPAN("true") : SPAN("false"), false);
  case MSGPACK_OBJECT_POSITIVE_INTEGER:
    (void)snprintf(digits, sizeof digits, "%llu", (unsigned long long)value->via.u64);
    return emit_scalar(emitter, span_of(digits), false);
  case MSGPACK_OBJECT_STR: {
    struct span text = {value->via.str.ptr, value->via.str.size};
    return emit_scalar(emitter, text, kind_of(text) != TEXT);
  }
  case MSGPACK_OBJECT_ARRAY: return depth < DEEPEST && emit_array(emitter, value->via.array, depth + 1);
  case MSGPACK_OBJECT_MAP: return depth < DEEPEST && emit_map(emitter, value->via.map, depth + 1);
  default: return false;
  }
}

static int append_text(void *buffer, unsigned char *bytes, size_t size) {
  buffer_append(buffer, bytes, size);
  return 1;
}

static bool emit_document(yaml_emitter_t *emitter, const msgpack_object *root) {
  yaml_event_t event;
  return yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) && yaml_emitter_emit(emitter, &event) &&
         yaml_document_start_event_initialize(&event, NULL, NULL, NULL, false) && yaml_emitter_emit(emitter, &event) &&
         emit_value(emitter, root, 0) && yaml_document_end_event_initialize(&event, false) &&
         yaml_emitter_emit(emitter, &event);
}

bool amdgpu_print_yaml(struct buffer *text, struct span packed) {
  size_t before = text->length;
  yaml_emitter_t emitter;
  if (!yaml_emitter_initialize(&emitter)) return false;
  yaml_emitter_set_output(&emitter, append_text, text);
  yaml_emitter_set_width(&emitter, -1);
  msgpack_unpacked root;
  msgpack_unpacked_init(&root);
  bool works = msgpack_unpack_next(&root, packed.data, packed.length, NULL) == MSGPACK_UNPACK_SUCCESS &&
               emit_document(&emitter, &root.data);
  msgpack_unpacked_destroy(&root);
  yaml_emitter_delete(&emitter);
  if (!works) text->length = before;
  return works;
}

/* Reading */

static int append_packed(void *buffer, const char *bytes, size_t size) {
  buffer_append(buffer, bytes, size);
  return 0;
}

static void pack_scalar(struct buffer *out, const yaml_event_t *event) {
  msgpack_packer packer = {out, append_packed};
  struct span text = {(const char *)event->data.scalar.value, event->data.scalar.length};
  const char *tag = (const char *)event->data.scalar.tag;
  enum scalar_kind kind = tag && strcmp(tag, TEXT_TAG) == 0 ? TEXT : kind_of(text);
  char *end = NULL;
  uint64_t number = kind == NUMBER && *text.data != '-' ? strtoull(text.data, &end, 0) : 0;
  if (end && !*end)
    msgpack_pack_uint64(&packer, number);
  else if (kind >= IS_FALSE)
    (kind == IS_TRUE ? msgpack_pack_true : msgpack_pack_false)(&packer);
  else
    msgpack_pack_str_with_body(&packer, text.data, text.length);
}

/* The collections that are open, after one for the document. */
struct nest {
  struct packed_list open[DEEPEST + 1];
  unsigned depth;
};

static void close_collection(struct nest *nest, bool is_map) {
  const struct packed_list *inner = &nest->open[nest->depth--];
  struct packed_list *outer = &nest->open[nest->depth];
  msgpack_packer packer = {&outer->bytes, append_packed};
  (is_map ? msgpack_pack_map : msgpack_pack_array)(&packer, inner->count >> is_map);
  buffer_append(&outer->bytes, inner->bytes.data, inner->bytes.length);
  outer->count++;
}

static const char *add_event(struct nest *nest, const yaml_event_t *event) {
  struct packed_list *top = &nest->open[nest->depth];
  switch (event->type) {
  case YAML_ALIAS_EVENT: return "aliases are not supported";
  case YAML_SCALAR_EVENT:
    pack_scalar(&top->bytes, event);
    top->count++;
    return NULL;
  case YAML_SEQUENCE_START_EVENT:
  case YAML_MAPPING_START_EVENT:
    if (nest->depth == DEEPEST) return "it nests too deeply";
    nest->open[++nest->depth] = (struct packed_list){.bytes.arena = top->bytes.arena};
    return NULL;
  case YAML_SEQUENCE_END_EVENT:
  case YAML_MAPPING_END_EVENT: close_collection(nest, event->type == YAML_MAPPING_END_EVENT); return NULL;
  default: return NULL;
  }
}

const char *amdgpu_read_yaml(struct buffer *packed, struct span text) {
  struct nest nest = {.open[0].bytes.arena = packed->arena};
  yaml_parser_t parser;
  if (!yaml_parser_initialize(&parser)) return "there is no memory for it";
  yaml_parser_set_input_string(&parser, (const unsigned char *)text.data, text.length);
  const char *problem = NULL;
  for (bool is_done = false; !is_done && !problem;) {
    yaml_event_t event;
    if (!yaml_parser_parse(&parser, &event)) {
      problem = parser.problem ? parser.problem : "it cannot be read";
      break;
    }
    is_done = event.type == YAML_STREAM_END_EVENT;
    problem = add_event(&nest, &event);
    yaml_event_delete(&event);
  }
  yaml_parser_delete(&parser);
  if (!problem && nest.open[0].count != 1) return "expected one document";
  buffer_append(packed, nest.open[0].bytes.data, nest.open[0].bytes.length);
  return problem;
}
