/* Calls each of a module's cases on records from standard input, and writes the records back. */
#include <stdio.h>

extern void (*const cases[])(unsigned char *record);

int main(void) {
  static _Alignas(16) unsigned char record[1 << 12];
  unsigned header[2]; /* the case, and the size of its record */
  while (fread(header, sizeof header, 1, stdin) == 1 && fread(record, header[1], 1, stdin) == 1) {
    cases[header[0]](record);
    if (fwrite(record, header[1], 1, stdout) != 1) return 1;
  }
  return 0;
}
