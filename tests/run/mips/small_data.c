/* Small variables are reached from $gp, which is set here as a bare program's start would. */
// targets: o32 o32be
// flags: -relocation-model=static -mgpopt -mips-ssection-threshold=16
// cflags: -fno-pic -mno-abicalls
int printf(const char *, ...);

extern char _gp[];
register char *global_pointer __asm__("$28");
int number = 5, zero, row[4] = {1, 2, 3, 4}, large[8] = {9};
static volatile short own = 6;
const volatile char letter = 'x';

int main(void) {
  int (*volatile print)(const char *, ...) = printf;
  global_pointer = _gp;
  zero += number + row[3] + own + large[0] + letter;
  int is_near = (unsigned)((char *)row - _gp + 0x8000) < 0x10000;
  print("%d %d %s\n", zero, is_near, "and a longer string");
}
