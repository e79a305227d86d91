// Dijkstra's search from one free row at a time. To run many in parallel, the columns are divided into regions, and a
// search gives up when its way leaves its own. The regions do not depend on the number of threads.
#include <algorithm>
#include <functional>

#include "core/loops.hpp"
#include "ordering/assignment/state.hpp"

namespace sluice::assignment {
namespace {

/// The entries that a search may look at. Rows that need more are left to search together, since each one alone could
/// cross the whole matrix. The budget is cut once the searches that failed have cost a pass over the region.
constexpr Offset full_budget = 600;
constexpr Offset cut_budget = 150;

constexpr Index rows_a_region = 2048;
constexpr Index most_regions = 16;
/// In a smaller matrix, dividing the columns costs about what other threads could save.
constexpr Offset least_divided_entries = 8 * light_grain;

/// What the searches note at the columns of their regions.
struct Marks {
  Array<Offset> distances;  ///< `far` between searches.
  Array<Index> reached_from;
};

/// The region that is the whole matrix.
struct Everywhere {
  static bool owns(Index) { return true; }
  static Offset outer_bound(Index) { return 0; }
};

struct Region {
  std::uint8_t name;
  const std::uint8_t* owners;
  const Offset* first_bounds;

  bool owns(Index col) const { return owners[col] % most_regions == name; }
  /// Other threads only raise the bounds of their columns, so the slack of an entry is at least what this gives.
  Offset outer_bound(Index col) const { return first_bounds[col]; }
};

template <class Area>
class Searcher {
 public:
  Searcher(State& state, Marks& marks, Area area, Offset entries)
      : state_(state), marks_(marks), area_(area), spare_failures_(entries / full_budget) {}

  /// Matches a free row if it can. Returns whether it was the edge of the region that stopped it.
  bool search_from(Index source) {
    if (source % 64 == 0) runtime::checkpoint();
    goal_ = none;
    shortest_ = way_out_ = far;
    Offset budget = spare_failures_ >= 0 ? full_budget : cut_budget;
    scan(source, 0);
    for (Index col = take_nearest(); col != none; col = take_nearest()) {
      const Offset distance = marks_.distances[col];
      if (distance >= shortest_ || distance > way_out_) break;
      budget -= count(state_.pattern->row(state_.row_of_col[col]));
      if (budget < 0) break;
      scan(state_.row_of_col[col], distance);
    }
    const bool found = goal_ != none && budget >= 0 && shortest_ <= way_out_;
    spare_failures_ -= budget < 0;
    finish(source, found ? shortest_ : 0);
    for (Index col = goal_; found && col != none;) col = state_.match(marks_.reached_from[col], col);
    return !found && budget >= 0 && way_out_ != far;
  }

 private:
  void scan(Index row, Offset distance) {
    const Index* const cols = state_.pattern->cols.data();
    const Level* const levels = state_.levels.data();
    const Offset* const bounds = state_.bounds.cols.data();
    Offset* const distances = marks_.distances.data();
    const Offset base = distance + state_.bounds.rows[row];
    for (Offset k = state_.pattern->starts[row], end = state_.pattern->starts[row + 1]; k < end; ++k) {
      const Index col = cols[k];
      if (levels[k] == level_of_zero) continue;
      if (!area_.owns(col)) {
        way_out_ = std::min(way_out_, base + area_.outer_bound(col) - levels[k]);
        continue;
      }
      const Offset through = base + bounds[col] - levels[k];
      if (through >= shortest_ || through >= distances[col]) continue;
      if (distances[col] == far) reached_.push_back(col);
      distances[col] = through;
      marks_.reached_from[col] = row;
      if (state_.row_of_col[col] == none) {
        goal_ = col;
        shortest_ = through;
      } else if (through == distance) {
        nearest_.push_back(col);
      } else {
        heap_.emplace_back(through, col);
        std::ranges::push_heap(heap_, std::greater<>());
      }
    }
  }

  /// The nearest column that has been reached and not yet taken, or `none`.
  Index take_nearest() {
    if (taken_ < nearest_.size()) return nearest_[taken_++];
    while (!heap_.empty()) {
      std::ranges::pop_heap(heap_, std::greater<>());
      const auto [distance, col] = heap_.back();
      heap_.pop_back();
      if (distance == marks_.distances[col]) return col;
    }
    return none;
  }

  /// Makes the shortest paths of length up to `radius` tight, and clears the search.
  void finish(Index source, Offset radius) {
    state_.bounds.rows[source] -= radius;
    for (const Index col : reached_) {
      const Offset gain = radius - std::exchange(marks_.distances[col], far);
      if (gain > 0) state_.raise_column(col, gain);
    }
    reached_.clear();
    nearest_.clear();
    heap_.clear();
    taken_ = 0;
  }

  State& state_;
  Marks& marks_;
  Area area_;
  Offset spare_failures_;

  Index goal_ = none;      ///< The nearest free column so far,
  Offset shortest_ = far;  ///< and its distance.
  Offset way_out_ = far;   ///< The least distance of a column outside the region.
  std::vector<Index> reached_;
  std::vector<Index> nearest_;  ///< A queue of the columns at the present distance, which need no heap.
  std::size_t taken_ = 0;
  std::vector<std::pair<Offset, Index>> heap_;
};

/// The region of each free row, in their order, and of each column.
struct Division {
  Array<std::uint8_t> of_free_row;
  Array<std::uint8_t> of_col;  ///< Plus `most_regions` where a free row has claimed it.
};

/// Cuts the columns into ranges with about as many free rows around each. A free row then takes its own columns along,
/// since a saddle point numbers the unknowns of one place far apart.
Division divide(runtime::Runtime& rt, const State& state, Index regions) {
  const SparseRows& pattern = *state.pattern;
  const Array<Index>& rows = state.free_rows;
  const auto centre = [&](Index row) {
    return pattern.row(row).empty() ? 0 : pattern.row(row)[pattern.row(row).size() / 2];
  };
  constexpr Index samples_a_region = 32;
  Array<Index> samples = tabulate<Index>(rt, regions * samples_a_region, [&](Offset k) {
    return centre(rows[k * count(rows) / (regions * samples_a_region)]);
  });
  std::ranges::sort(samples);
  const Array<Index> cuts =
      tabulate<Index>(rt, regions - 1, [&](Offset r) { return samples[(r + 1) * samples_a_region]; });

  Division division{{}, Array<std::uint8_t>(pattern.order())};
  runtime::parallel_for(rt, regions, [&](Offset r) {
    const auto cols = division.of_col.begin();
    std::fill(cols + (r > 0 ? cuts[r - 1] : 0), cols + (r < count(cuts) ? cuts[r] : pattern.order()), r);
  });
  division.of_free_row =
      tabulate<std::uint8_t>(rt, count(rows), [&](Index k) { return division.of_col[centre(rows[k])]; });
  const Offset steps = count(rows) * (2 + pattern.entries() / pattern.order());
  for_each_index_raising(rt, count(rows), steps, [&](Index k, auto raise) {
    const auto claim = static_cast<std::uint8_t>(division.of_free_row[k] + most_regions);
    for (const Index col : pattern.row(rows[k])) raise(division.of_col[col], claim);
    if (pattern.find(centre(rows[k]), rows[k]) != none) raise(division.of_col[rows[k]], claim);
  });
  return division;
}

/// Returns the rows whose searches ran into the edge of their region.
Array<Index> search_in_regions(runtime::Runtime& rt, State& state, Marks& marks, Index regions) {
  const Division division = divide(rt, state, regions);
  const Array<Offset> first_bounds =
      tabulate<Offset>(rt, state.pattern->order(), [&](Index col) { return state.bounds.cols[col]; });
  std::vector<std::vector<Index>> stopped(regions);
  runtime::parallel_for(rt, regions, [&](Offset r) {
    const Region region{static_cast<std::uint8_t>(r), division.of_col.data(), first_bounds.data()};
    Searcher searcher(state, marks, region, state.pattern->entries() / regions);
    for (Index k = 0; k < count(state.free_rows); ++k) {
      if (division.of_free_row[k] == r && searcher.search_from(state.free_rows[k]))
        stopped[r].push_back(state.free_rows[k]);
    }
  });
  Array<Index> rest;
  for (const std::vector<Index>& rows : stopped) append(rest, rows);
  return rest;
}

}  // namespace

void search_singly(runtime::Runtime& rt, State& state) {
  const Index order = state.pattern->order();
  Marks marks{tabulate<Offset>(rt, order, [](Offset) { return far; }), Array<Index>(order)};
  const Index regions = std::min(count(state.free_rows) / rows_a_region, most_regions);
  const bool divides = regions > 1 && state.pattern->entries() >= least_divided_entries;
  const Array<Index> rest = divides ? search_in_regions(rt, state, marks, regions) : state.free_rows;
  Searcher searcher(state, marks, Everywhere{}, state.pattern->entries());
  for (const Index row : rest) searcher.search_from(row);
  state.drop_matched_rows();
}

}  // namespace sluice::assignment
