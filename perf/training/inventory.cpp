// Training input: C++ as applications write it, with templates, virtual calls, strings and exceptions.
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <unordered_map>
#include <variant>
#include <vector>

namespace inventory {

using Value = std::variant<long long, double, std::string>;

struct Item {
  std::string name;
  std::map<std::string, Value> fields;
  std::deque<int> movements;

  long long stock() const { return std::accumulate(movements.begin(), movements.end(), 0LL); }
};

struct Filter {
  virtual ~Filter() = default;
  virtual bool accepts(const Item &item) const = 0;
};

template <class Compare> struct Comparison : Filter {
  std::string field;
  Value bound;

  Comparison(std::string field, Value bound) : field(std::move(field)), bound(std::move(bound)) {}
  bool accepts(const Item &item) const override { return Compare()(item.fields.at(field), bound); }
};

struct AllOf : Filter {
  std::vector<std::unique_ptr<Filter>> parts;

  bool accepts(const Item &item) const override {
    return std::all_of(parts.begin(), parts.end(), [&](const auto &part) { return part->accepts(item); });
  }
};

Value parse_value(const std::string &text) {
  try {
    return text.find('.') == std::string::npos ? Value(std::stoll(text)) : Value(std::stod(text));
  } catch (const std::invalid_argument &) {
    return text;
  }
}

std::unique_ptr<Filter> parse_filter(const std::string &query) {
  auto all = std::make_unique<AllOf>();
  std::istringstream words(query);
  for (std::string field, sign, bound; words >> field >> sign >> bound;) {
    if (sign == "<")
      all->parts.push_back(std::make_unique<Comparison<std::less<>>>(field, parse_value(bound)));
    else if (sign == "=")
      all->parts.push_back(std::make_unique<Comparison<std::equal_to<>>>(field, parse_value(bound)));
    else
      throw std::runtime_error("no comparison '" + sign + "' for " + field);
  }
  return all;
}

class Store {
  std::unordered_map<std::string, std::shared_ptr<Item>> items;
  std::vector<std::function<void(const Item &)>> watchers;

public:
  std::optional<long long> move(const std::string &name, int count);
  std::string report(const std::string &query) const;
  void watch(std::ostream &log, long long least);
};

std::optional<long long> Store::move(const std::string &name, int count) {
  std::shared_ptr<Item> &item = items[name];
  if (!item) item = std::make_shared<Item>(Item{name, {{"price", 0.0}}, {}});
  if (item->stock() + count < 0) return std::nullopt;
  item->movements.push_front(count);
  for (const auto &watcher : watchers) watcher(*item);
  return item->stock();
}

void Store::watch(std::ostream &log, long long least) {
  watchers.emplace_back([&log, least](const Item &item) {
    if (item.stock() < least) log << item.name << " is low\n";
  });
}

std::string Store::report(const std::string &query) const {
  std::unique_ptr<Filter> filter = parse_filter(query);
  std::vector<Item> chosen;
  for (const auto &[name, item] : items)
    if (filter->accepts(*item)) chosen.push_back(*item);
  std::stable_sort(chosen.begin(), chosen.end(), [](const Item &a, const Item &b) { return a.stock() > b.stock(); });
  std::ostringstream out;
  for (const Item &item : chosen)
    for (const auto &field : item.fields)
      std::visit([&](const auto &value) { out << item.name << '.' << field.first << '=' << value << '\n'; },
                 field.second);
  return out.str();
}

} // namespace inventory
