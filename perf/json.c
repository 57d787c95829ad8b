#include "perf/json.h"

static void separate(struct buffer *json) {
  uint8_t last = json->length ? json->data[json->length - 1] : '[';
  if (last != '[' && last != '{' && last != ':') buffer_byte(json, ',');
}

void put_json_number(struct buffer *json, uint64_t number) {
  size_t length = 1;
  for (uint64_t rest = number; rest >= 10; rest /= 10) length++;
  separate(json);
  uint8_t *digits = buffer_extend(json, length);
  for (; length--; number /= 10) digits[length] = (uint8_t)('0' + number % 10);
}

size_t utf8_length(struct span text) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  const uint8_t *bytes = (const uint8_t *)text.data;
  if (bytes[0] < 0x80) return 1;
  size_t length = leading_zeros(~((uint64_t)bytes[0] << 56));
  if (length < 2 || length > 4 || length > text.length) return 0;
  uint32_t code = bytes[0] & (0x7f >> length);
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (bytes[i] & 0x3f);
  }
  bool is_surrogate = code >> 11 == 0x1b;
  return code >= least[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

static bool is_plain(char letter) {
  return letter >= ' ' && letter < 0x7f && letter != '"' && letter != '\\' && letter != '<';
}

void put_json_string(struct buffer *json, struct span text) {
  separate(json);
  buffer_byte(json, '"');
  for (size_t at = 0, step; at < text.length; at += step) {
    for (step = 0; at + step < text.length && is_plain(text.data[at + step]);) step++;
    if (!step && text.data[at] & 0x80) step = utf8_length((struct span){text.data + at, text.length - at});
    buffer_append(json, text.data + at, step);
    if (step) continue;
    if (text.data[at] & 0x80)
      buffer_byte(json, '?');
    else
      buffer_print(json, "\\u%04x", (unsigned)text.data[at]);
    step = 1;
  }
  buffer_byte(json, '"');
}

void put_json_open(struct buffer *json, char bracket) {
  separate(json);
  buffer_byte(json, (uint8_t)bracket);
}

void put_json_key(struct buffer *json, const char *key) {
  put_json_string(json, span_of(key));
  buffer_byte(json, ':');
}
