/* Something for each code generation flag to act on. */
int counter, table[64] = {1};
_Thread_local int own;
static const char text[] = "text";
int (*hook)(int);
int use(char *, const char *);
double scale(double a, double b) { return a * b + a / 3; }

int sample(int n) {
  char buffer[64];
  if (n > 99) __builtin_trap();
  switch (n) {
  case 0: counter++; break;
  case 1: counter *= 3; break;
  case 2: own++; break;
  case 3: table[counter] = 1; break;
  case 4: return hook(n);
  case 5: return n / counter;
  }
  return use(buffer, text) + n;
}

int last(int n) { return hook(n + 1); }
