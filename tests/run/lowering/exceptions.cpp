// cflags: -std=c++14
// flags: -O2
// flags: -O0
#include <cstdio>
#include <exception>
#include <stdexcept>

struct Noisy {
  int id;
  ~Noisy() { std::printf("~%d ", id); }
};

__attribute__((noinline)) static long raise(int kind) {
  Noisy noisy{kind};
  if (kind == 1) throw 41;
  if (kind == 2) throw std::out_of_range("range");
  if (kind == 3) throw 2.5;
  if (kind == 4) throw 'c';
  return kind;
}

/* Values live across the invokes, and phis in the shared pad. */
__attribute__((noinline)) static double attempt(int kind, double scale) {
  long progress = 1;
  try {
    Noisy noisy{10};
    progress += raise(kind - 4);
    progress *= 3;
    progress += raise(kind);
  } catch (int number) {
    return scale * number + progress;
  } catch (const std::logic_error &error) {
    std::printf("%s ", error.what());
    return scale + progress;
  } catch (double) {
    throw;
  }
  return progress;
}

__attribute__((noinline)) static void filtered(int kind) throw(int, double) { raise(kind); }

int main() {
  for (volatile int kind = 0; kind < 7; kind = kind + 1) {
    try {
      std::printf("= %g\n", attempt(kind, 0.5 * kind));
    } catch (double number) {
      std::printf("rethrown %g\n", number);
    } catch (...) {
      std::printf("something\n");
    }
  }
  std::set_unexpected([] { throw 7; });
  for (volatile int kind = 3; kind < 5; kind = kind + 1) {
    try {
      filtered(kind);
    } catch (double) {
      std::printf("allowed\n");
    } catch (int number) {
      std::printf("replaced by %d\n", number);
    }
  }
}
