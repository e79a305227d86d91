// The slack of an entry is its bound less its level, and an entry without slack is tight. Only tight entries are
// matched. A search from free rows finds the path of least slack to a free column, then moves the bounds so that this
// path is tight.
#include "ordering/assignment.hpp"

#include <functional>
#include <utility>

#include "core/scans.hpp"
#include "core/transpose.hpp"

namespace sluice {
namespace {

constexpr Offset far = std::numeric_limits<Offset>::max();

/// The entries that the search from a single row may look at. Rows that need more search together, since each one alone
/// could cross the whole matrix. The budget is cut once the searches that failed have cost a pass over the matrix.
constexpr Offset single_search_budget = 2000;
constexpr Offset cut_search_budget = 150;

class Matcher {
 public:
  Matcher(runtime::Runtime& rt, SparseView<Level> matrix)
      : rt_(rt), pattern_(&matrix.pattern), levels_(matrix.values), bounds_(greedy_bounds(rt, matrix)) {}

  Assignment run() && {
    match_tight_diagonal();
    if (!free_rows_.empty()) {
      distance_ = tabulate<Offset>(rt_, pattern_->order(), [](Offset) { return far; });
      reached_from_.resize(pattern_->order());
      keep_free_unless([&](Index row) { return match_at_once(row); });
      keep_free_unless([&](Index row) { return search_from(row); });
    }
    if (run_phase()) run_phases_from_both_sides();
    return {std::move(row_of_col_), std::move(free_rows_), std::move(bounds_)};
  }

 private:
  /// A row on the path of a depth-first search, and how many of its entries have been tried.
  struct Step {
    Index row;
    Index tried;
  };

  Offset slack(Index row, Offset k) const { return bounds_.rows[row] + bounds_.cols[pattern_->cols[k]] - levels_[k]; }
  bool is_tight(Index row, Offset k) const { return levels_[k] != level_of_zero && slack(row, k) == 0; }

  /// Returns the column that the row had before.
  Index match(Index row, Index col) {
    row_of_col_[col] = row;
    return std::exchange(col_of_row_[row], col);
  }

  template <class TryToMatch>
  void keep_free_unless(TryToMatch try_to_match) {
    std::size_t kept = 0;
    for (const Index row : free_rows_) {
      if (!try_to_match(row)) free_rows_[kept++] = row;
    }
    free_rows_.resize(kept);
  }

  void match_tight_diagonal() {
    row_of_col_.resize(pattern_->order());
    col_of_row_.resize(pattern_->order());
    for_each_row(rt_, pattern_->starts, [&](Index i) {
      const Offset k = pattern_->find(i, i);
      row_of_col_[i] = col_of_row_[i] = k != none && is_tight(i, k) ? i : none;
    });
    list_free_rows();
  }

  void list_free_rows() {
    free_rows_ = indices_where(rt_, pattern_->order(), [&](Index i) { return col_of_row_[i] == none; });
  }

  Index free_tight_column(Index row) const {
    for (Offset k = pattern_->starts[row]; k < pattern_->starts[row + 1]; ++k) {
      if (row_of_col_[pattern_->cols[k]] == none && is_tight(row, k)) return pattern_->cols[k];
    }
    return none;
  }

  bool match_at_once(Index row) {
    const Index col = free_tight_column(row);
    if (col != none) match(row, col);
    return col != none;
  }

  /// Offers the row's columns to Dijkstra's search, unless they lie at `limit` or beyond, or are not wanted.
  template <class Wants>
  void scan(Index row, Offset distance, const Offset& limit, Wants wants) {
    for (Offset k = pattern_->starts[row]; k < pattern_->starts[row + 1]; ++k) {
      const Index col = pattern_->cols[k];
      const Offset through = distance + slack(row, k);
      if (through >= limit || through >= distance_[col] || levels_[k] == level_of_zero) continue;
      if (distance_[col] == far) reached_.push_back(col);
      distance_[col] = through;
      reached_from_[col] = row;
      if (!wants(col)) continue;
      if (through == distance) {
        nearest_.push_back(col);
      } else {
        heap_.emplace_back(through, col);
        std::push_heap(heap_.begin(), heap_.end(), std::greater<>());
      }
    }
  }

  /// The nearest column that has been offered and not yet taken, or `none`.
  Index take_nearest() {
    if (taken_ < nearest_.size()) return nearest_[taken_++];
    while (!heap_.empty()) {
      std::pop_heap(heap_.begin(), heap_.end(), std::greater<>());
      const auto [distance, col] = heap_.back();
      heap_.pop_back();
      if (distance == distance_[col]) return col;
    }
    return none;
  }

  /// Makes the shortest paths of length up to `radius` tight, and clears the search.
  void finish_search(std::span<const Index> sources, Offset radius) {
    for (const Index row : sources) bounds_.rows[row] -= radius;
    for (const Index col : reached_) {
      const Offset gain = radius - std::exchange(distance_[col], far);
      if (gain <= 0) continue;
      bounds_.cols[col] += gain;
      if (row_of_col_[col] != none) bounds_.rows[row_of_col_[col]] -= gain;
    }
    reached_.clear();
    nearest_.clear();
    heap_.clear();
    taken_ = 0;
  }

  /// Matches a free row, if that can be done within the budget.
  bool search_from(Index source) {
    Index goal = none;
    Offset shortest = far;
    const auto is_matched = [&](Index col) {
      if (row_of_col_[col] != none) return true;
      goal = col;
      shortest = distance_[col];
      return false;
    };
    Offset budget =
        failed_searches_ * single_search_budget < pattern_->entries() ? single_search_budget : cut_search_budget;
    scan(source, 0, shortest, is_matched);
    for (Index col = take_nearest(); col != none && distance_[col] < shortest; col = take_nearest()) {
      budget -= count(pattern_->row(row_of_col_[col]));
      if (budget < 0) break;
      scan(row_of_col_[col], distance_[col], shortest, is_matched);
    }
    const bool found = goal != none && budget >= 0;
    if (!found) ++failed_searches_;
    finish_search({&source, 1}, found ? shortest : 0);
    while (found && goal != none) goal = match(reached_from_[goal], goal);
    return found;
  }

  /// Matches some of the free rows. Returns whether there may be more to match.
  bool run_phase() {
    if (free_rows_.empty() || !search_from_all()) return false;
    match_along_tight_paths();
    return !free_rows_.empty();
  }

  /// A phase gives many free columns a tight path to one free row, and leaves most rows without any. So rows and
  /// columns change roles after each, which takes a third as many phases on hard matrices.
  void run_phases_from_both_sides() {
    const Transposed columns = transpose(rt_, *pattern_);
    const Array<Level> column_levels =
        tabulate<Level>(rt_, pattern_->entries(), [&](Offset k) { return levels_[columns.sources[k]]; });
    const SparseRows* other_pattern = &columns.pattern;
    std::span<const Level> other_levels = column_levels;
    const auto change_sides = [&] {
      std::swap(pattern_, other_pattern);
      std::swap(levels_, other_levels);
      std::swap(bounds_.rows, bounds_.cols);
      std::swap(row_of_col_, col_of_row_);
      list_free_rows();
    };
    change_sides();
    while (run_phase()) change_sides();
    if (pattern_ == &columns.pattern) change_sides();
  }

  /// Opens tight paths from the free rows to half of the free columns. Returns false if no free column can be reached.
  bool search_from_all() {
    const auto always = [](Index) { return true; };
    for (const Index row : free_rows_) scan(row, 0, far, always);
    Index goals = 0;
    Offset radius = 0;
    while (2 * goals < count(free_rows_)) {
      const Index col = take_nearest();
      if (col == none) break;
      if (row_of_col_[col] != none) {
        scan(row_of_col_[col], distance_[col], far, always);
      } else {
        ++goals;
        radius = distance_[col];
      }
    }
    finish_search(free_rows_, radius);
    return goals > 0;
  }

  /// One sweep of depth-first searches that share their marks, so that it looks at each entry at most twice.
  void match_along_tight_paths() {
    backwards_ = sweeps_++ / 2 % 2 == 1;
    visited_.assign(pattern_->order(), false);
    keep_free_unless([&](Index row) { return follow_tight_paths(row); });
  }

  bool follow_tight_paths(Index source) {
    path_.assign(1, {source, 0});
    while (!path_.empty()) {
      if (Index col = path_.back().tried == 0 ? free_tight_column(path_.back().row) : none; col != none) {
        visited_[col] = true;
        for (auto step = path_.rbegin(); step != path_.rend(); ++step) col = match(step->row, col);
        return true;
      }
      const Index col = next_tight_column(path_.back());
      if (col == none) {
        path_.pop_back();
      } else {
        visited_[col] = true;
        path_.push_back({row_of_col_[col], 0});
      }
    }
    return false;
  }

  /// The sweeps of each side read the rows in alternate directions, so that they do not all take the same wrong turns.
  Index next_tight_column(Step& step) const {
    const Offset begin = pattern_->starts[step.row];
    const Offset end = pattern_->starts[step.row + 1];
    while (step.tried < end - begin) {
      const Offset k = backwards_ ? end - 1 - step.tried++ : begin + step.tried++;
      if (!visited_[pattern_->cols[k]] && is_tight(step.row, k)) return pattern_->cols[k];
    }
    return none;
  }

  runtime::Runtime& rt_;
  const SparseRows* pattern_;
  std::span<const Level> levels_;
  Bounds bounds_;
  Array<Index> row_of_col_;
  Array<Index> col_of_row_;
  Array<Index> free_rows_;
  Offset failed_searches_ = 0;

  Array<Offset> distance_;  ///< Of each column from the sources. `far` between searches.
  Array<Index> reached_from_;
  std::vector<Index> reached_;
  std::vector<Index> nearest_;  ///< A queue of the columns at the present distance, which need no heap.
  std::size_t taken_ = 0;
  std::vector<std::pair<Offset, Index>> heap_;

  std::vector<Step> path_;
  std::vector<bool> visited_;
  int sweeps_ = 0;
  bool backwards_ = false;
};

}  // namespace

Bounds greedy_bounds(runtime::Runtime& rt, SparseView<Level> matrix) {
  const SparseRows& pattern = matrix.pattern;
  Bounds bounds{Array<Offset>(pattern.order()),
                tabulate<Offset>(rt, pattern.order(), [](Offset) { return level_of_zero; })};
  for_each_index(rt, pattern.entries(),
                 [&](Offset k) { raise_to<Offset>(bounds.cols[pattern.cols[k]], matrix.values[k]); });
  for_each_row(rt, pattern.starts, [&](Index i) {
    Offset bound = 2 * level_of_zero;
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      if (matrix.values[k] != level_of_zero) bound = std::max(bound, matrix.values[k] - bounds.cols[pattern.cols[k]]);
    }
    bounds.rows[i] = bound;
  });
  return bounds;
}

Assignment best_assignment(runtime::Runtime& rt, SparseView<Level> matrix) { return Matcher(rt, matrix).run(); }

}  // namespace sluice
