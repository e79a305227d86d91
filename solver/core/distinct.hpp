#pragma once

#include <algorithm>

namespace sluice {

/// Sorts the list, and leaves each of its elements in it once.
template <class List>
void sort_and_thin(List& list) {
  std::ranges::sort(list);
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

}  // namespace sluice
