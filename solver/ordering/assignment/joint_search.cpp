// Dijkstra's search from all free rows at once. The slacks are small whole numbers, so many columns share a distance,
// and those are scanned in parallel. The distances do not depend on which thread finds them.
#include <array>
#include <atomic>
#include <map>

#include "core/loops.hpp"
#include "ordering/assignment/state.hpp"

namespace sluice::assignment {
namespace {

/// Columns by their distance. The near ones are found without a search.
class Buckets {
 public:
  void insert(Index col, Offset distance) {
    (distance < std::ssize(near_) ? near_[distance] : remote_[distance]).push_back(col);
  }

  /// Takes the columns at the least distance, which never falls. False if there are none.
  bool take(std::vector<Index>& cols, Offset& distance) {
    while (distance < std::ssize(near_) && near_[distance].empty()) ++distance;
    if (distance < std::ssize(near_)) {
      cols = std::exchange(near_[distance], {});
      return true;
    }
    if (remote_.empty()) return false;
    auto node = remote_.extract(remote_.begin());
    distance = node.key();
    cols = std::move(node.mapped());
    return true;
  }

 private:
  std::array<std::vector<Index>, 512> near_;
  std::map<Offset, std::vector<Index>> remote_;
};

class JointSearch {
 public:
  JointSearch(runtime::Runtime& rt, State& state)
      : rt_(rt),
        state_(state),
        distances_(tabulate<Offset>(rt, state.pattern->order(), [](Offset) { return far; })),
        lanes_(2 * rt.workers()) {}

  bool run() {
    std::vector<Index> rows(state_.free_rows.begin(), state_.free_rows.end());
    std::vector<Index> cols;
    Offset radius = 0;  // The distance of the farthest free column so far.
    Index goals_within = 0;
    for (Offset distance = 0;;) {
      spread(rows, distance);
      if (std::exchange(goals_within, goals_) < goals_) radius = distance;
      if (has_enough() || !buckets_.take(cols, distance)) break;
      rows.clear();
      for (const Index col : cols) {
        if (distances_[col] == distance) arrive(col, rows);
      }
    }
    for (const Index row : state_.free_rows) state_.bounds.rows[row] -= radius;
    for_each_index(rt_, count(distances_), [&](Index col) {
      if (distances_[col] < radius) state_.raise_column(col, radius - distances_[col]);
    });
    return goals_ > 0;
  }

 private:
  struct alignas(64) Lane {
    std::vector<Index> rows;                       ///< To be scanned at the present distance.
    std::vector<std::pair<Index, Offset>> offers;  ///< Columns that lie farther.
  };

  bool has_enough() const { return 4 * Offset{goals_} >= 3 * std::ssize(state_.free_rows); }

  void arrive(Index col, std::vector<Index>& rows) {
    if (const Index row = state_.row_of_col[col]; row != none) {
      rows.push_back(row);
    } else {
      ++goals_;
    }
  }

  /// Scans the rows, and all that tight entries lead to. Lanes take turns of bounded length, so that one which has run
  /// into a large region shares it out.
  void spread(std::vector<Index>& rows, Offset distance) {
    constexpr Index least_rows = 64, rows_a_turn = 512;
    while (!rows.empty() && !has_enough()) {
      const Index lanes = std::clamp<Index>(count(rows) / least_rows, 1, count(lanes_));
      runtime::parallel_for(rt_, lanes, [&](Offset l) {
        Lane& lane = lanes_[l];
        lane.rows.assign(rows.begin() + count(rows) * l / lanes, rows.begin() + count(rows) * (l + 1) / lanes);
        const Index most = count(lane.rows) + rows_a_turn;
        Index scanned = 0;
        while (scanned < std::min(count(lane.rows), most)) scan(lane.rows[scanned++], distance, lane);
        lane.rows.erase(lane.rows.begin(), lane.rows.begin() + scanned);
      });
      rows.clear();
      for (Lane& lane : std::span(lanes_).first(lanes)) {
        append(rows, lane.rows);
        for (const auto& [col, through] : lane.offers) buckets_.insert(col, through);
        lane.offers.clear();
      }
    }
  }

  void scan(Index row, Offset distance, Lane& lane) {
    const Index* const cols = state_.pattern->cols.data();
    const Level* const levels = state_.levels.data();
    const Offset* const bounds = state_.bounds.cols.data();
    Offset* const distances = distances_.data();
    const Offset base = distance + state_.bounds.rows[row];
    for (Offset k = state_.pattern->starts[row], end = state_.pattern->starts[row + 1]; k < end; ++k) {
      const Index col = cols[k];
      const Offset through = base + bounds[col] - levels[k];
      if (levels[k] == level_of_zero || !lower_to(distances[col], through)) continue;
      if (through == distance) {
        arrive(col, lane.rows);
      } else {
        lane.offers.emplace_back(col, through);
      }
    }
  }

  runtime::Runtime& rt_;
  State& state_;
  Array<Offset> distances_;
  Buckets buckets_;
  std::vector<Lane> lanes_;
  std::atomic<Index> goals_ = 0;  ///< The free columns that have been reached.
};

}  // namespace

bool search_jointly(runtime::Runtime& rt, State& state) { return JointSearch(rt, state).run(); }

}  // namespace sluice::assignment
