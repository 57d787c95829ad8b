/* Draws the Mandelbrot set, and prints a checksum of the picture. */
#include <stdint.h>
#include <stdio.h>

enum { WIDTH = 72, HEIGHT = 22, STEPS = 200 };

static int steps_to_escape(double real, double imaginary) {
  double x = 0, y = 0;
  int step = 0;
  for (; step < STEPS && x * x + y * y <= 4; step++) {
    double next = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next;
  }
  return step;
}

static uint32_t crc32(uint32_t crc, const char *text) {
  for (; *text; text++) {
    crc ^= (uint8_t)*text;
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return crc;
}

int main(void) {
  static const char shades[] = " .:-=+*#%";
  uint32_t crc = ~0U;
  for (int row = 0; row < HEIGHT; row++) {
    char line[WIDTH + 1] = {0};
    for (int column = 0; column < WIDTH; column++) {
      int steps = steps_to_escape(-2.1 + 2.8 * column / WIDTH, -1.1 + 2.2 * (row + 0.5) / HEIGHT);
      line[column] = steps == STEPS ? '@' : shades[steps < 24 ? steps / 3 : 8];
    }
    puts(line);
    crc = crc32(crc, line);
  }
  printf("crc32 %08x\n", (unsigned)~crc);
  return 0;
}
