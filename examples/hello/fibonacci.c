unsigned fibonacci(unsigned n) {
  unsigned current = 0, next = 1;
  while (n--) {
    unsigned sum = current + next;
    current = next;
    next = sum;
  }
  return current;
}
