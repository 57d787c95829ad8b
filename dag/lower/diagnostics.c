/* Errors and warnings that point into the front end's source. */
#include <stdarg.h>
#include <stdio.h>

#include "dag/lower/lowering.h"
#include "ir/debug_info.h"

static void set_place(const struct lowering *state, struct details *details, struct ir_location location) {
  const struct ir_metadata_table *table = &state->body.metadata;
  struct ir_di scope, file;
  ir_metadata_di(table, location.scope, &scope, state->arena);
  ir_metadata_di(table, scope.file, &file, state->arena);
  details->file = arena_copy_span(state->arena, ir_metadata_node(table, file.name, state->arena).string);
  details->line = location.line;
  details->column = location.column;
}

struct details function_details(const struct lowering *state, enum topic topic) {
  struct details details = {.topic = topic, .symbol = state->body.function->name};
  ir_metadata handle = state->body.location_count ? ir_attachment(state->body.attachments, SPAN("dbg")) : 0;
  if (!handle) return details;
  struct ir_di subprogram;
  ir_metadata_di(&state->body.metadata, handle, &subprogram, state->arena);
  set_place(state, &details, (struct ir_location){.line = subprogram.line, .scope = handle});
  return details;
}

struct details instruction_details(const struct lowering *state, const struct ir_instruction *instruction,
                                   enum topic topic) {
  const struct ir_metadata_table *table = &state->body.metadata;
  ir_metadata handle = ir_instruction_attachment(&state->body, instruction_index(state, instruction), SPAN("srcloc"));
  struct ir_node cookies = ir_metadata_node(table, handle, state->arena);
  struct details details = {.topic = topic,
                            .cookie = ir_node_bits(ir_node_element(table, cookies, 0, state->arena), 0),
                            .symbol = state->body.function->name};
  if (instruction->location) set_place(state, &details, state->body.locations[instruction->location]);
  return details;
}

void refuse(const struct lowering *state, const char *format, ...) {
  struct failure *failure = state->arena->failure;
  char message[sizeof failure->message];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  struct details details = function_details(state, TOPIC_OTHER);
  if (state->dag->location) set_place(state, &details, state->body.locations[state->dag->location]);
  fail_with(failure, FAILURE_UNSUPPORTED, &details, "%s", message);
}

void check_dont_call(struct lowering *state, const struct ir_instruction *instruction, const struct ir_global *callee) {
  struct span error = ir_string_attribute(callee->attributes->function, SPAN("dontcall-error"));
  struct span note = error.data ? error : ir_string_attribute(callee->attributes->function, SPAN("dontcall-warn"));
  struct details details = instruction_details(state, instruction, TOPIC_DONT_CALL);
  details.callee = callee->name;
  details.note = note;
  struct buffer text = {.arena = state->arena};
  buffer_print(&text, "call to '%.*s' marked \"dontcall-%s\"%s%.*s", SPAN_ARGUMENTS(callee->name),
               error.data ? "error" : "warn", note.length ? ": " : "", SPAN_ARGUMENTS(note));
  if (error.data) fail_with(state->arena->failure, FAILURE_INPUT, &details, "%s", (char *)text.data);
  fragment_warn(state->dag->function->fragment, &details, "%s", (char *)text.data);
}
