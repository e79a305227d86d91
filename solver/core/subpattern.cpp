#include "core/subpattern.hpp"

#include "core/loops.hpp"

namespace sluice {

Subpattern::Subpattern(runtime::Runtime& rt, const Pattern& given, const SparseRows& whole, int index_base)
    : import_(rt, given, index_base) {
  const SparseRows& part = import_.pattern();
  if (part.order() != whole.order()) return;
  places_.resize(part.entries());
  std::atomic<bool> all_found = true;
  for_each_row(rt, part.starts, [&](Index i) {
    Offset place = whole.starts[i];
    for (Offset k = part.starts[i]; k < part.starts[i + 1]; places_[k++] = place) {
      while (place < whole.starts[i + 1] && whole.cols[place] < part.cols[k]) ++place;
      if (place == whole.starts[i + 1] || whole.cols[place] != part.cols[k]) all_found = false;
    }
  });
  fits_ = all_found;
}

template <class T>
void Subpattern::gather(runtime::Runtime& rt, std::span<const T> given, std::span<T> values) const {
  if (places_.size() == values.size()) return import_.gather(rt, given, values);
  Array<T> own(places_.size());
  import_.gather(rt, given, std::span(own));
  for_each_index(rt, std::ssize(values), [&](Offset k) { values[k] = T{}; });
  for_each_index(rt, std::ssize(own), [&](Offset k) { values[places_[k]] = own[k]; });
}

#define SLUICE_INSTANTIATE(T) \
  template void Subpattern::gather(runtime::Runtime&, std::span<const T>, std::span<T>) const;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
