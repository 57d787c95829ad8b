namespace outer::inner {
struct Base {
  virtual int kind() const { return 1; }
  long id = 11;
};
template <typename T> struct Box : virtual Base {
  enum class State { empty, full };
  static int made;
  T item;
  State state = State::full;
  int kind() const override { return 2; }
  template <typename U> U convert(U scale) const;
};
template <typename T> int Box<T>::made = 5;
int counter = 9;
} // namespace outer::inner

volatile int sink;

template <typename T> template <typename U> __attribute__((noinline)) U outer::inner::Box<T>::convert(U scale) const {
  sink = made++; // method
  return item * scale;
}

int main() {
  using namespace outer::inner;
  Box<short> box;
  box.item = 21;
  Base *volatile base = &box;
  return box.convert(2 + sink) + base->kind() != 44 + counter - 9;
}
