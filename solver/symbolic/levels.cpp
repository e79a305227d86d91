// A level goes only if every longest path loses a front. The cheapest merges that do so are a minimum cut of the tree
// that those paths form, and one pass from the leaves finds it.
#include "symbolic/levels.hpp"

#include <algorithm>

namespace sluice {
namespace {

/// What some merges cost, in seconds.
struct Price {
  float work = 0;   ///< For their zeros. It adds up.
  float delay = 0;  ///< For pivots that were side by side and now wait for each other. Only the longest counts.

  float total() const { return work + delay; }
  void add(Price other) { *this = {work + other.work, std::max(delay, other.delay)}; }
};

/// A front, with what it knows of its tallest children.
struct Stem {
  Index height = 1;
  Index pivots = 0;                ///< Of them all.
  Index least_pivots = INT32_MAX;  ///< Of one, whose path the others lengthen most.
  float seconds = 0;               ///< Their work as they are.
  Price below{};                   ///< Of making each of them a level lower.
  bool takes_them = false;
  bool must_sink = false;
};

class LevelRemover {
 public:
  LevelRemover(Array<Front>& fronts, const FrontCosts& costs) : fronts_(fronts), costs_(costs) {}

  /// Returns the new number of each front, or nothing if no level is worth removing.
  Array<Index> remove_one() {
    const Stem above_roots = find_cheapest_cut();
    if (above_roots.below.total() >= costs_.level) return {};
    Array<Index> homes(fronts_.size());
    for (Index f = count(fronts_) - 1; f >= 0; --f) {
      const Index parent = fronts_[f].parent;
      const Stem& above = parent == none ? above_roots : stems_[parent];
      const bool is_tallest = above.must_sink && stems_[f].height + 1 == above.height;
      stems_[f].must_sink = is_tallest && !above.takes_them;
      homes[f] = is_tallest && above.takes_them ? parent : f;
      if (homes[f] != f) fronts_[parent].pivots += fronts_[f].pivots;
    }
    Array<Index> numbers(fronts_.size());
    Index kept = 0;
    for (Index f = 0; f < count(homes); ++f) {
      if (homes[f] == f) fronts_[numbers[f] = kept++] = fronts_[f];
    }
    for (Index f = 0; f < count(homes); ++f) numbers[f] = numbers[homes[f]];
    fronts_.resize(kept);
    for (Front& front : fronts_) front.parent = front.parent == none ? none : numbers[front.parent];
    return numbers;
  }

 private:
  Stem find_cheapest_cut() {
    stems_.assign(fronts_.size(), {});
    Stem above_roots{.must_sink = true};
    for (Index f = 0; f < count(fronts_); ++f) {
      const Front& front = fronts_[f];
      Stem& own = stems_[f];
      Stem& above = front.parent == none ? above_roots : stems_[front.parent];
      if (own.height + 1 < above.height) continue;
      if (own.height + 1 > above.height) above = {.height = own.height + 1, .must_sink = above.must_sink};
      const Price merging = price_of_merging(front, own);
      own.takes_them = own.height == 1 || merging.total() <= own.below.total();
      above.below.add(own.takes_them ? merging : own.below);
      above.pivots += front.pivots;
      above.least_pivots = std::min(above.least_pivots, front.pivots);
      above.seconds += static_cast<float>(costs_.of(front.pivots, front.border));
    }
    return above_roots;
  }

  Price price_of_merging(const Front& front, const Stem& stem) const {
    const Index pivots = front.pivots + stem.pivots;
    if (stem.height == 1) return {HUGE_VALF, 0};
    return {static_cast<float>(costs_.of(pivots, front.border) - costs_.of(front.pivots, front.border) - stem.seconds),
            static_cast<float>(costs_.pivot * (stem.pivots - stem.least_pivots))};
  }

  Array<Front>& fronts_;
  const FrontCosts& costs_;
  Array<Stem> stems_;
};

}  // namespace

Index count_levels(std::span<const Front> fronts) {
  Array<Index> depths(fronts.size());
  Index levels = 0;
  for (Index f = count(fronts) - 1; f >= 0; --f) {
    depths[f] = fronts[f].parent == none ? 1 : depths[fronts[f].parent] + 1;
    levels = std::max(levels, depths[f]);
  }
  return levels;
}

Array<Index> remove_levels(Array<Front>& fronts, const FrontCosts& costs) {
  constexpr int most_rounds = 100;  // A tree that needs more comes from an order that the caller has chosen.
  constexpr double least_share = 0.02;
  if (costs.level == 0 || fronts.empty()) return {};
  double seconds = 0;
  for (const Front& front : fronts) seconds += costs.of(front.pivots, front.border);
  if (costs.level * count_levels(fronts) < least_share * seconds) return {};

  LevelRemover remover(fronts, costs);
  Array<Index> numbers = remover.remove_one();
  for (int round = 1; round < most_rounds && !numbers.empty(); ++round) {
    const Array<Index> next = remover.remove_one();
    if (next.empty()) break;
    for (Index& number : numbers) number = next[number];
  }
  return numbers;
}

}  // namespace sluice
