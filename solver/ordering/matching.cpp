#include "ordering/matching.hpp"

#include <fmt/core.h>

#include <array>
#include <functional>
#include <optional>

#include "core/scans.hpp"
#include "ordering/assignment/assignment.hpp"
#include "sluice/error.hpp"
#include "sluice/kernels/entry.hpp"

namespace sluice {
namespace {

/// A diagonal is strong if, scaled to 1, it leaves no entry above this level.
constexpr Offset strong_excess = 2 * levels_a_bit;

/// The levels of a matrix's entries, made when they are first asked for. A strong diagonal seldom needs them.
class LazyLevels {
 public:
  LazyLevels(const SparseRows& pattern, std::function<Array<Level>()> make)
      : pattern_(pattern), make_(std::move(make)) {}

  const SparseRows& pattern() const { return pattern_; }
  Array<Level>& array() {
    if (levels_.empty()) levels_ = make_();
    return levels_;
  }
  SparseView<Level> view() { return {pattern_, array()}; }

 private:
  const SparseRows& pattern_;
  std::function<Array<Level>()> make_;
  Array<Level> levels_;
};

/// Bounds that scale the diagonal to 1, if that leaves no large entry. Of the three ways to do so, scaling the columns
/// alone comes first, since elimination keeps a dominant diagonal dominant in its columns, which is what pivoting
/// tests.
template <class T>
std::optional<Bounds> bounds_from_diagonal(runtime::Runtime& rt, SparseView<T> matrix) {
  const SparseRows& pattern = matrix.pattern;
  Array<Level> diagonal(pattern.order());
  const Offset missing = first_where(rt, pattern.order(), [&](Index i) {
    const Offset k = pattern.find(i, i);
    return k == none || (diagonal[i] = level_of(matrix.values[k])) == level_of_zero;
  });
  if (missing != none) return std::nullopt;

  std::array<int, 3> excess = {0, 0, 0};  // When the rows take none, half or all of the diagonal's level.
  for_row_runs(rt, pattern.starts, [&](Index begin, Index end) {
    std::array<int, 3> largest = {0, 0, 0};
    for (Index i = begin; i < end && std::ranges::min(largest) <= strong_excess; ++i) {
      for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
        const int level = level_of(matrix.values[k]);
        const int over_col = level - diagonal[pattern.cols[k]];
        const int over_row = level - diagonal[i];
        largest = {std::max(largest[0], over_col), std::max(largest[1], (over_col + over_row) >> 1),
                   std::max(largest[2], over_row)};
      }
    }
    for (int halves = 0; halves < 3; ++halves) raise_to(excess[halves], largest[halves]);
  });
  const auto halves = std::min_element(excess.begin(), excess.end()) - excess.begin();
  if (excess[halves] > strong_excess) return std::nullopt;
  const auto of_row = [&](Index i) { return diagonal[i] * halves / 2; };
  return Bounds{tabulate<Offset>(rt, pattern.order(), of_row),
                tabulate<Offset>(rt, pattern.order(), [&](Index j) { return diagonal[j] - of_row(j); })};
}

/// Whether a diagonal entry that is nearly the best should keep its place. In long rows many entries nearly tie, which
/// makes the searches long, and a symmetric pattern pivots on its diagonal anyway. Elsewhere it would cause delays.
bool suits_favoured_diagonal(const SparseRows& pattern) {
  if (pattern.entries() < Offset{12} * pattern.order()) return false;
  for (Offset k = 0; k < pattern.entries(); k += pattern.entries() / 61 + 1) {
    if (pattern.find(pattern.cols[k], row_of_entry(pattern.starts, k)) == none) return false;
  }
  return true;
}

void raise_diagonal(runtime::Runtime& rt, const SparseRows& pattern, Array<Level>& levels, Offset by) {
  for_each_row(rt, pattern.starts, [&](Index i) {
    const Offset k = pattern.find(i, i);
    if (k != none && levels[k] != level_of_zero) levels[k] = static_cast<Level>(levels[k] + by);
  });
}

/// A row with more entries than this is long.
Offset usual_length(const SparseRows& pattern) {
  return std::max<Offset>(200, 20 * pattern.entries() / pattern.order());
}

/// A long row is eliminated late. A column whose largest entry lies in it can find no pivot before then, and the delays
/// add up to a dense front. So such a row is scaled down, by at most its length, and the column of its pivot up, as far
/// as the bounds of that column's other entries allow.
void lighten_long_rows(runtime::Runtime& rt, LazyLevels& levels, const Array<Index>& row_of_col, Bounds& bounds) {
  const SparseRows& pattern = levels.pattern();
  const Offset usual = usual_length(pattern);
  const auto row_of = [&](Index col) { return row_of_col.empty() ? col : row_of_col[col]; };
  const auto length_for = [&](Index col) { return count(pattern.row(row_of(col))); };
  const Array<Index> cols = indices_where(rt, pattern.order(), [&](Index col) { return length_for(col) > usual; });
  if (cols.empty()) return;

  const SparseView<Level> matrix = levels.view();
  std::vector<bool> is_listed(pattern.order(), false);
  Array<Offset> least_bounds(pattern.order());
  for (const Index col : cols) {
    is_listed[col] = true;
    least_bounds[col] = bounds.cols[col] - level_of<double>(length_for(col));
  }
  for_each_row(rt, pattern.starts, [&](Index i) {
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      const Index col = pattern.cols[k];
      if (is_listed[col] && i != row_of(col)) raise_to(least_bounds[col], matrix.values[k] - bounds.rows[i]);
    }
  });
  for (const Index col : cols) {
    const Offset shift = std::max<Offset>(bounds.cols[col] - least_bounds[col], 0);
    bounds.cols[col] -= shift;
    bounds.rows[row_of(col)] += shift;
  }
}

struct Interval {
  Offset low = 0;
  Offset high = 0;

  Offset width() const { return high - low; }
};

/// The exponents of the scale factors that would undo these levels.
Interval exponents_for(runtime::Runtime& rt, const Array<Offset>& levels) {
  const auto joined = [](Interval a, Interval b) { return Interval{std::min(a.low, b.low), std::max(a.high, b.high)}; };
  const std::vector<Interval> parts = by_chunks(rt, count(levels), [&](Index begin, Index end) {
    Interval part{levels[begin], levels[begin]};
    for (Index i = begin; i < end; ++i) part = joined(part, {levels[i], levels[i]});
    return part;
  });
  const Interval all = std::accumulate(parts.begin(), parts.end(), parts[0], joined);
  return {-nearest_exponent(all.high), -nearest_exponent(all.low)};
}

/// Divides by the bounds times 2^shift in the columns, and by the bounds over 2^shift in the rows.
Scaling scaling_from(runtime::Runtime& rt, const Bounds& bounds, Offset shift) {
  const auto exponents = [&](const Array<Offset>& levels, Offset offset) {
    return tabulate<std::int16_t>(rt, count(levels), [&](Index i) {
      return std::clamp<Offset>(offset - nearest_exponent(levels[i]), -Scaling::largest_exponent,
                                Scaling::largest_exponent);
    });
  };
  return {exponents(bounds.rows, shift), exponents(bounds.cols, -shift)};
}

/// Centres the column scales on 1, so that the scaled solution is about as large as the true one. Bounds can grow along
/// a chain of rows until a scaled vector would overflow; plain equilibration then takes their place.
Scaling scaling_for(runtime::Runtime& rt, LazyLevels& levels, const Bounds& bounds, int limit) {
  const Interval rows = exponents_for(rt, bounds.rows);
  const Interval cols = exponents_for(rt, bounds.cols);
  const Interval shifts{std::max(-limit - rows.low, cols.high - limit), std::min(limit - rows.high, cols.low + limit)};
  if (shifts.width() < 0) return scaling_from(rt, greedy_bounds(rt, levels.view()), 0);
  return scaling_from(rt, bounds, std::clamp((cols.low + cols.high) / 2, shifts.low, shifts.high));
}

/// Names an empty row or column if there is one, since that is the likely mistake.
[[noreturn]] void refuse_singular(SparseView<Level> matrix, const Assignment& assignment, int index_base) {
  const SparseRows& pattern = matrix.pattern;
  std::vector<bool> row_is_empty(pattern.order(), true);
  std::vector<bool> col_is_empty(pattern.order(), true);
  for (Index i = 0; i < pattern.order(); ++i) {
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      if (matrix.values[k] != level_of_zero) row_is_empty[i] = col_is_empty[pattern.cols[k]] = false;
    }
  }
  const auto place_of = [&](const auto& array, auto value) {
    return std::find(array.begin(), array.end(), value) - array.begin();
  };
  const Offset row = place_of(row_is_empty, true);
  const Offset col = place_of(col_is_empty, true);
  const std::string cause = row < pattern.order()   ? fmt::format("row {} is zero", row + index_base)
                            : col < pattern.order() ? fmt::format("column {} is zero", col + index_base)
                                                    : fmt::format("no pivot is left for row {} or column {}",
                                                                  assignment.free_rows[0] + index_base,
                                                                  place_of(assignment.row_of_col, none) + index_base);
  throw Error(Failure::singular,
              fmt::format("the matrix is structurally singular: its order is {} but its structural rank is {}, and {}",
                          pattern.order(), pattern.order() - count(assignment.free_rows), cause));
}

/// `limit` is the largest exponent that the scalar type can bear.
Matching match_levels(runtime::Runtime& rt, LazyLevels& levels, bool force, int index_base, int limit) {
  const SparseView<Level> matrix = levels.view();
  const bool favoured = !force && suits_favoured_diagonal(matrix.pattern);
  if (favoured) raise_diagonal(rt, matrix.pattern, levels.array(), strong_excess);
  Assignment assignment = best_assignment(rt, matrix, favoured);
  if (favoured) raise_diagonal(rt, matrix.pattern, levels.array(), -strong_excess);
  if (!assignment.free_rows.empty()) refuse_singular(matrix, assignment, index_base);
  lighten_long_rows(rt, levels, assignment.row_of_col, assignment.bounds);
  Matching matching{std::move(assignment.row_of_col), scaling_for(rt, levels, assignment.bounds, limit)};
  if (std::is_sorted(matching.row_of_col.begin(), matching.row_of_col.end())) matching.row_of_col = Array<Index>();
  return matching;
}

}  // namespace

template <class T>
Matching match_and_scale(runtime::Runtime& rt, SparseView<T> matrix, bool force, int index_base) {
  constexpr int limit = std::numeric_limits<Real<T>>::max_exponent - 2;
  if (matrix.pattern.order() == 0) return {};
  LazyLevels levels(matrix.pattern, [&] {
    return tabulate<Level>(rt, matrix.pattern.entries(), [&](Offset k) { return level_of(matrix.values[k]); });
  });
  std::optional<Bounds> bounds = force ? std::nullopt : bounds_from_diagonal(rt, matrix);
  if (!bounds) return match_levels(rt, levels, force, index_base, limit);
  lighten_long_rows(rt, levels, {}, *bounds);
  return {{}, scaling_for(rt, levels, *bounds, limit)};
}

template <class T>
void sink_long_rows(runtime::Runtime& rt, SparseView<T> matrix, Scaling& scaling) {
  const SparseRows& pattern = matrix.pattern;
  const Offset usual = usual_length(pattern);
  for_each_index(rt, pattern.order(), [&](Index i) {
    if (count(pattern.row(i)) <= usual) return;
    double sum = 0;
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      sum += kernels::scaled<double>(kernels::magnitude(matrix.values[k]),
                                     scaling.rows[i] + scaling.cols[pattern.cols[k]]);
    }
    const int excess = std::ilogb(std::clamp(sum / 4, 1.0, 0x1p32));
    scaling.rows[i] = static_cast<std::int16_t>(std::max(scaling.rows[i] - excess, -Scaling::largest_exponent));
  });
}

template <class T>
Scaling scaling_by_row_sizes(runtime::Runtime& rt, SparseView<T> matrix, std::span<const double> sizes) {
  const SparseRows& pattern = matrix.pattern;
  Bounds bounds{tabulate<Offset>(rt, pattern.order(), [&](Index i) { return level_of(sizes[i]); }),
                Array<Offset>(pattern.order(), std::numeric_limits<int>::min())};
  for_each_row(rt, pattern.starts, [&](Index i) {
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      if (matrix.values[k] != T{0}) raise_to(bounds.cols[pattern.cols[k]], level_of(matrix.values[k]) - bounds.rows[i]);
    }
  });
  return scaling_from(rt, bounds, 0);
}

template <class T>
bool equilibrates(runtime::Runtime& rt, const Scaling& scaling, SparseView<T> matrix, Index judged) {
  const SparseRows& pattern = matrix.pattern;
  constexpr int nothing = std::numeric_limits<int>::min();
  Array<int> of_rows(pattern.order(), nothing);
  Array<int> of_cols(pattern.order(), nothing);
  for_each_row(rt, pattern.starts, [&](Index i) {
    for (Offset k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      if (matrix.values[k] == T{0}) continue;
      const Index j = pattern.cols[k];
      const int level = level_of(matrix.values[k]) + (scaling.rows[i] + scaling.cols[j]) * levels_a_bit;
      of_rows[i] = std::max(of_rows[i], level);
      raise_to(of_cols[j], level);
    }
  });
  const auto is_near_one = [](int level) { return level >= -8 * levels_a_bit && level <= 8 * levels_a_bit; };
  return std::ranges::all_of(std::span(of_rows).first(judged), is_near_one) &&
         std::ranges::all_of(std::span(of_cols).first(judged), is_near_one);
}

#define SLUICE_INSTANTIATE(T)                                                                       \
  template Matching match_and_scale(runtime::Runtime&, SparseView<T>, bool, int);                   \
  template void sink_long_rows(runtime::Runtime&, SparseView<T>, Scaling&);                         \
  template Scaling scaling_by_row_sizes(runtime::Runtime&, SparseView<T>, std::span<const double>); \
  template bool equilibrates(runtime::Runtime&, const Scaling&, SparseView<T>, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
