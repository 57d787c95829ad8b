// Enough of C++ to bring out most kinds of instruction and of debug metadata, without any header.
namespace shapes {
enum class Kind : unsigned char { round = 1, flat = 200 };
struct Shape {
  virtual ~Shape();
  virtual double area() const = 0;
  static int made;
  int tag : 5, sign : 3;
};
template <typename T, int N> struct Grid : virtual Shape {
  T cells[N][N];
  double area() const override {
    double total = 0;
    for (auto &row : cells)
      for (T cell : row) total += cell;
    return total;
  }
};
} // namespace shapes

using namespace shapes;
using Lanes = int __attribute__((vector_size(16)));
int Shape::made = -1;
thread_local long calls;
void report(const char *, ...);

Lanes mix(Lanes a, Lanes b) { return __builtin_shufflevector(a * b, a, 0, 5, 2, 7); }

int run(Kind kind, int count, int Shape::*member) {
  static const void *const steps[] = {&&again, &&done};
  Grid<float, 3> grid;
  char scratch[count];
again:
  try {
    report("%f\n", grid.area(), scratch, grid.*member);
  } catch (int code) {
    count += code;
  }
  switch (static_cast<int>(kind) + count) {
  case 1: return __atomic_fetch_add(&Shape::made, 1, __ATOMIC_ACQ_REL);
  case 70: asm volatile("" : "+r"(count)); break;
  case 900: calls++;
  }
  goto *steps[__builtin_expect(count > 3, 0)];
done:
  return count;
}
