#include "core/transpose.hpp"

#include <utility>

#include "core/loops.hpp"

namespace sluice {
namespace {

/// One thread's part of a counting sort. It has counters only for the keys that it spans: few, in a banded matrix.
struct Share {
  Offset begin = 0;
  Offset end = 0;
  Index first_key = 0;
  Array<Offset> slots;  ///< For each key, first a count and then the place of the share's next item.

  Index end_key() const { return first_key + count(slots); }
  Offset& slot(Index key) { return slots[key - first_key]; }

  void count_keys(const Array<Index>& keys) {
    if (begin == end) return;
    Index last_key = first_key = keys[begin];
    for (Offset k = begin; k < end; ++k) {
      first_key = std::min(first_key, keys[k]);
      last_key = std::max(last_key, keys[k]);
    }
    slots.resize(last_key - first_key + 1);
    std::fill(slots.begin(), slots.end(), 0);
    for (Offset k = begin; k < end; ++k) ++slot(keys[k]);
  }
};

/// Calls `visit(key, slot)` for each counter. Those of one key come in the order of the shares.
template <class Visit>
void for_each_slot(runtime::Runtime& rt, Index order, std::vector<Share>& shares, Visit visit) {
  runtime::parallel_chunks(rt, order, light_grain, [&](Index begin, Index end) {
    for (Share& share : shares) {
      const Index stop = std::min(end, share.end_key());
      for (Index key = std::max(begin, share.first_key); key < stop; ++key) visit(key, share.slot(key));
    }
  });
}

/// A stable counting sort. `others_from(k)` gives a function that is asked for the other index of items k, k + 1, ...
template <class OthersFrom>
Transposed sort_by_key(runtime::Runtime& rt, Index order, const Array<Index>& keys, OthersFrom others_from) {
  const auto size = static_cast<Offset>(keys.size());
  const Offset affordable = std::min(size / (2 * light_grain), 4 * size / std::max(order, 1));
  std::vector<Share> shares(std::clamp<Offset>(affordable, 1, rt.workers()));
  runtime::parallel_for(rt, count(shares), [&](Offset s) {
    shares[s].begin = size * s / count(shares);
    shares[s].end = size * (s + 1) / count(shares);
    shares[s].count_keys(keys);
  });

  Transposed result{{tabulate<Offset>(rt, order + 1, [](Offset) { return 0; }), Array<Index>(size)},
                    Array<Offset>(size)};
  Array<Offset>& starts = result.pattern.starts;
  for_each_slot(rt, order, shares, [&](Index key, Offset slot) { starts[key + 1] += slot; });
  std::exclusive_scan(starts.begin() + 1, starts.end(), starts.begin() + 1, Offset{0});
  for_each_slot(rt, order, shares,
                [&](Index key, Offset& slot) { slot = std::exchange(starts[key + 1], starts[key + 1] + slot); });

  runtime::parallel_for(rt, count(shares), [&](Offset s) {
    Share& share = shares[s];
    auto other = others_from(share.begin);
    for (Offset k = share.begin; k < share.end; ++k) {
      const Offset place = share.slot(keys[k])++;
      result.pattern.cols[place] = other(k);
      result.sources[place] = k;
    }
  });
  return result;
}

}  // namespace

Transposed transpose(runtime::Runtime& rt, const SparseRows& rows) {
  return sort_by_key(rt, rows.order(), rows.cols, [&](Offset first) {
    return [&rows, row = row_of_entry(rows.starts, first)](Offset k) mutable {
      while (rows.starts[row + 1] <= k) ++row;
      return row;
    };
  });
}

Transposed group_by_key(runtime::Runtime& rt, Index order, const Array<Index>& keys, const Array<Index>& others) {
  return sort_by_key(rt, order, keys, [&](Offset) { return [&](Offset k) { return others[k]; }; });
}

}  // namespace sluice
