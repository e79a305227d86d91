// Reading arrays of which each rank has a block, at places that may lie in any block.
#pragma once

#include "distributed/route.hpp"

namespace sluice::spread {

/// All ranks make it and call `fetch`, in a run of the communicator. A *name* is a row's number in the whole matrix.
class Lookup {
 public:
  /// `firsts` has the first name of each rank's block. The names that are wanted may repeat, in any order.
  Lookup(runtime::Communicator& comm, std::span<const Index> firsts, Array<Index> wanted)
      : names_(distinct(std::move(wanted))), route_(comm, distributed::by_blocks<Index>(names_, firsts)) {}

  /// Ascending. A name's place among them is its *slot*.
  const Array<Index>& names() const { return names_; }
  Index slot_of(Index name) const {
    return static_cast<Index>(std::ranges::lower_bound(names_, name) - names_.begin());
  }
  Array<Index> slots_of(runtime::Runtime& rt, const Array<Index>& some) const {
    return tabulate<Index>(rt, std::ssize(some), [&](Offset k) { return slot_of(some[k]); });
  }

  /// The element for each slot.
  template <class U>
  Array<U> fetch(const Array<U>& own_block) const {
    Array<U> found(names_.size());
    route_.fetch(own_block.data(), found.data());
    return found;
  }

 private:
  static Array<Index> distinct(Array<Index> names) {
    std::ranges::sort(names);
    return {names.begin(), std::unique(names.begin(), names.end())};
  }

  const Array<Index> names_;
  const distributed::Route<distributed::Picks<Index>> route_;
};

}  // namespace sluice::spread
