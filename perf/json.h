/* Writes JSON straight into a buffer, quickly enough for a record per function. */
#pragma once

#include "base/buffer.h"

/* Both append a comma unless the value opens a list or follows a key. */
void put_json_number(struct buffer *json, uint64_t number);

/* Bytes that are not UTF-8 become "?". "<" is escaped too, so the result is safe inside a script element. */
void put_json_string(struct buffer *json, struct span text);

/* Appends "[" or "{", or a key with its colon. Close with buffer_byte. */
void put_json_open(struct buffer *json, char bracket);
void put_json_key(struct buffer *json, const char *key);

/* The length of the character that starts `text`, or 0 if it is not UTF-8. */
size_t utf8_length(struct span text);
