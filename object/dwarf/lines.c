#include "object/dwarf/lines.h"

enum {
  EXTENDED,
  COPY,
  ADVANCE_ADDRESS,
  ADVANCE_LINE,
  SET_FILE,
  SET_COLUMN,
  NEGATE_STATEMENT,
  SET_PROLOGUE_END = 10,
  FIRST_SPECIAL = 13,
};
enum { END_SEQUENCE = 1, SET_ADDRESS };
enum { CODE_STEP = 4, LINE_BASE = -5, LINE_RANGE = 14 };

static uint8_t hex_value(char digit) { return (uint8_t)(digit <= '9' ? digit - '0' : (digit | ' ') - 'a' + 10) & 15; }

static void write_files_4(const struct dwarf_module *dwarf, struct buffer *bytes) {
  for (uint32_t i = 1; i < dwarf->directories.count; i++) write_string(bytes, dwarf->directories.items[i]);
  buffer_byte(bytes, 0);
  array_for_each (file, &dwarf->files) {
    write_string(bytes, file->name);
    buffer_uleb(bytes, file->directory);
    buffer_zeros(bytes, 2); /* time and size */
  }
  buffer_byte(bytes, 0);
}

static void write_files_5(const struct dwarf_module *dwarf, struct buffer *bytes) {
  enum { PATH = 1, DIRECTORY, MD5 = 5, STRING = 0x08, UNSIGNED = 0x0f, DATA_16 = 0x1e };
  buffer_append(bytes, (uint8_t[]){1, PATH, STRING}, 3);
  buffer_uleb(bytes, dwarf->directories.count);
  array_for_each (directory, &dwarf->directories) write_string(bytes, *directory);
  bool has_checksums = true;
  array_for_each (file, &dwarf->files) has_checksums &= file->checksum.length > 0;
  buffer_append(bytes, (uint8_t[]){2 + has_checksums, PATH, STRING, DIRECTORY, UNSIGNED, MD5, DATA_16},
                has_checksums ? 7 : 5);
  buffer_uleb(bytes, dwarf->files.count);
  array_for_each (file, &dwarf->files) {
    write_string(bytes, file->name);
    buffer_uleb(bytes, file->directory);
    for (size_t i = 0; has_checksums && i < file->checksum.length; i += 2)
      buffer_byte(bytes, (uint8_t)(hex_value(file->checksum.data[i]) << 4 | hex_value(file->checksum.data[i + 1])));
  }
}

void write_line_header(struct dwarf_writer *writer) {
  static const uint8_t parameters[] = {true, (uint8_t)LINE_BASE, LINE_RANGE, FIRST_SPECIAL};
  static const uint8_t operand_counts[FIRST_SPECIAL - 1] = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1};
  const struct dwarf_module *dwarf = writer->dwarf;
  struct buffer header = {.arena = writer->arena};
  buffer_byte(&header, CODE_STEP);
  if (dwarf->version >= 4) buffer_byte(&header, 1); /* operations in an instruction */
  buffer_append(&header, parameters, sizeof parameters);
  buffer_append(&header, operand_counts, sizeof operand_counts);
  (dwarf->version >= 5 ? write_files_5 : write_files_4)(dwarf, &header);

  struct piece *piece = debug_piece(writer, DEBUG_LINES);
  fragment_integer(writer->fragment, piece, dwarf->version, 2);
  if (dwarf->version >= 5) buffer_append(&piece->bytes, (uint8_t[]){(uint8_t)dwarf->address_size, 0}, 2);
  fragment_integer(writer->fragment, piece, header.length, 4);
  buffer_append(&piece->bytes, header.data, header.length);
}

struct line_program start_lines(struct dwarf_writer *writer, symbol_ref start) {
  struct piece *piece = debug_piece(writer, DEBUG_LINES);
  buffer_append(&piece->bytes, (uint8_t[]){EXTENDED, (uint8_t)(1 + writer->dwarf->address_size), SET_ADDRESS}, 3);
  write_plain_address(writer, piece, start);
  return (struct line_program){.bytes = &piece->bytes, .last = {.file = 1, .line = 1}, .is_statement = true};
}

static inline uint8_t *put_operation(uint8_t *to, uint8_t operation, uint32_t operand) {
  for (*to++ = operation; operand >= 0x80; operand >>= 7) *to++ = (uint8_t)(operand | 0x80);
  *to++ = (uint8_t)operand;
  return to;
}

void add_line(struct line_program *program, struct line_row row, bool ends_prologue) {
  enum { LONGEST_ROW = 4 * 6 + 3 };
  struct line_row last = program->last;
  bool is_new_line = row.line != last.line || row.file != last.file || !row.offset || ends_prologue;
  if (!is_new_line && row.column == last.column) return;
  uint8_t *to = buffer_extend(program->bytes, LONGEST_ROW);
  if (row.file != last.file) to = put_operation(to, SET_FILE, row.file);
  if (row.column != last.column) to = put_operation(to, SET_COLUMN, row.column);
  /* Debuggers stop once for each statement, so only the first row of a line is one. */
  bool is_statement = is_new_line && row.line;
  if (is_statement != program->is_statement) *to++ = NEGATE_STATEMENT;
  if (ends_prologue) *to++ = SET_PROLOGUE_END;

  int64_t lines = (int64_t)row.line - last.line;
  uint32_t steps = row.offset / CODE_STEP - last.offset / CODE_STEP;
  if (lines < LINE_BASE || lines >= LINE_BASE + LINE_RANGE) {
    for (*to++ = ADVANCE_LINE; !fits_signed(lines, 7); lines >>= 7) *to++ = (uint8_t)(lines | 0x80);
    *to++ = lines & 0x7f;
    lines = 0;
  }
  uint32_t special = (uint32_t)(FIRST_SPECIAL + lines - LINE_BASE);
  if (special + (uint64_t)steps * LINE_RANGE > UINT8_MAX) {
    to = put_operation(to, ADVANCE_ADDRESS, steps);
    steps = 0;
  }
  *to++ = (uint8_t)(special + steps * LINE_RANGE);
  program->bytes->length = (size_t)(to - program->bytes->data);
  program->last = row;
  program->is_statement = is_statement;
}

void end_lines(struct line_program *program, uint32_t size) {
  write_operation(program->bytes, ADVANCE_ADDRESS, size / CODE_STEP - program->last.offset / CODE_STEP);
  buffer_append(program->bytes, (uint8_t[]){EXTENDED, 1, END_SEQUENCE}, 3);
}
