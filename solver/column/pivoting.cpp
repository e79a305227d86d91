// Gilbert and Peierls's left-looking LU: each column is a sparse triangular solve, whose pattern a depth-first search
// through the earlier columns of L finds first. Eisenstat and Liu's pruning keeps that search short.

#include <fmt/core.h>

#include <numeric>
#include <utility>

#include "column/column_factors.hpp"
#include "column/column_lu.hpp"

namespace sluice {
namespace {

using kernels::magnitude;
using kernels::times;

template <class T>
class Pivoting {
 public:
  Pivoting(const ColumnMatrix& matrix, const T* values, const Workload& forecast, const FactorRequest& request)
      : matrix_(matrix),
        values_(values),
        forecast_(forecast),
        request_(request),
        x_(matrix.order(), T{0}),
        seen_in_(matrix.order(), none),
        reached_(matrix.order()),
        path_(matrix.order()),
        preferred_row_(matrix.order()) {
    std::iota(preferred_row_.begin(), preferred_row_.end(), 0);
    preferring_col_ = preferred_row_;
    factors_.lower.reserve(forecast.entries / 2 + matrix.order());
    factors_.upper.reserve(std::max<Offset>(forecast.entries / 2 + matrix.order(), matrix.starts.back()));
    factors_.lower_columns.assign(matrix.order(), {none, 0, none});
    factors_.upper_starts.assign(matrix.order() + std::size_t{1}, 0);
    factors_.pivot_rows.resize(matrix.order());
    factors_.inverse_pivots.resize(matrix.order());
  }

  ColumnFactors<T> run() && {
    const double most_flops = 4 * forecast_.flops + 100.0 * matrix_.order() + 1e5;
    for (Index block = 0; block < matrix_.blocks(); ++block) {
      for (Index j = matrix_.block_starts[block]; j < matrix_.block_starts[block + 1]; ++j) {
        report_progress(request_, j, matrix_.order(), forecast_.flops);
        if (factors_.flops > most_flops) throw ColumnLuUnsuited();
        load(j, matrix_.block_starts[block]);
        apply_earlier_columns();
        store(j, choose_pivot(j));
        prune(factors_.pivot_rows[j]);
      }
    }
    return std::move(factors_);
  }

 private:
  struct Step {
    Index row;
    Index next;  ///< The entries of its column of L before this one are still to be followed.
  };

  bool is_pivot(Index row) const { return factors_.lower_columns[row].start != none; }
  std::span<const Index> free_rows() const { return {reached_.data(), static_cast<std::size_t>(free_end_)}; }
  std::span<const Index> used_rows() const {
    return {reached_.data() + used_begin_, reached_.data() + reached_.size()};
  }

  /// Spreads column j over x, and finds the rows that it will have.
  void load(Index j, Index block_start) {
    free_end_ = 0;
    used_begin_ = matrix_.order();
    for (const Entry& entry : matrix_.column(j)) {
      const T value = kernels::scaled(values_[entry.source], entry.exponent);
      if (entry.row < block_start) {
        factors_.upper.push_back({entry.row, none, value});
      } else {
        x_[entry.row] = value;
        if (visit(entry.row, j)) search_from(entry.row, j);
      }
    }
  }

  /// Notes that column j has this row. Returns whether it is a new one with a column of L to follow.
  bool visit(Index row, Index j) {
    if (std::exchange(seen_in_[row], j) == j) return false;
    if (is_pivot(row)) return true;
    reached_[free_end_++] = row;
    return false;
  }

  void search_from(Index root, Index j) {
    const auto enter = [&](Index row) {
      const LowerColumn& column = factors_.lower_columns[row];
      return Step{row, column.searched == none ? column.length : column.searched};
    };
    Index depth = 0;
    Step step = enter(root);
    while (true) {
      const FactorEntry<T>* entries = factors_.lower_column(step.row).data();
      while (step.next > 0 && !visit(entries[step.next - 1].row, j)) --step.next;
      if (step.next > 0) {
        path_[depth++] = {step.row, step.next - 1};
        step = enter(entries[step.next - 1].row);
      } else {
        reached_[--used_begin_] = step.row;
        if (depth == 0) return;
        step = path_[--depth];
      }
    }
  }

  void apply_earlier_columns() {
    Offset updates = 0;
    for (const Index row : used_rows()) {
      const T u = std::exchange(x_[row], T{0});
      factors_.upper.push_back({row, none, u});
      for (const FactorEntry<T>& l : factors_.lower_column(row)) x_[l.row] -= times(l.value, u);
      updates += factors_.lower_columns[row].length;
    }
    factors_.flops += static_cast<double>(2 * updates + free_end_ - 1);
  }

  /// The diagonal if it will do. Otherwise the large entry whose row was due soonest, which disturbs the ordering
  /// least.
  Index choose_pivot(Index j) const {
    Real<T> largest = 0;
    Real<T> total = 0;
    for (const Index row : free_rows()) {
      largest = std::max(largest, magnitude(x_[row]));
      total += magnitude(x_[row]);
    }
    if (total == 0) {
      throw Error(Failure::singular, fmt::format("the matrix is singular: column {} has no nonzero pivot",
                                                 request_.name_of(matrix_.col_order[j]) + request_.index_base));
    }
    const auto acceptable = [&](Index row, double share) {
      return magnitude(x_[row]) >= static_cast<Real<T>>(share) * largest && is_invertible(magnitude(x_[row]));
    };
    if (!is_invertible(total)) throw ColumnLuUnsuited();
    if (acceptable(preferred_row_[j], request_.threshold)) return preferred_row_[j];
    Index best = none;
    for (const Index row : free_rows()) {
      if (!acceptable(row, std::max(request_.threshold, 0.1))) continue;
      if (best == none || preferring_col_[row] < preferring_col_[best]) best = row;
    }
    if (best == none) throw ColumnLuUnsuited();
    return best;
  }

  void store(Index j, Index pivot_row) {
    const T inverse = kernels::quotient(T{1}, x_[pivot_row]);
    factors_.pivot_rows[j] = pivot_row;
    factors_.inverse_pivots[j] = inverse;
    factors_.upper_starts[j + 1] = std::ssize(factors_.upper);
    for (FactorEntry<T>& u : factors_.upper_column(j)) u = {u.row, pivot_row, times(u.value, inverse)};
    factors_.lower_columns[pivot_row] = {std::ssize(factors_.lower), free_end_ - 1, none};
    for (const Index row : free_rows()) {
      const T value = std::exchange(x_[row], T{0});
      if (row != pivot_row) factors_.lower.push_back({row, pivot_row, times(value, inverse)});
    }
    // The column that has lost its diagonal to this one gets this one's in its place.
    const Index other = preferring_col_[pivot_row];
    preferred_row_[other] = preferred_row_[j];
    preferring_col_[preferred_row_[j]] = other;
  }

  /// A column that has updated the new one, and holds its pivot's row, reaches its other free rows through the new one.
  void prune(Index pivot_row) {
    for (const Index row : used_rows()) {
      if (factors_.lower_columns[row].searched != none) continue;
      const std::span<FactorEntry<T>> column = factors_.lower_column(row);
      if (std::none_of(column.begin(), column.end(), [&](const auto& l) { return l.row == pivot_row; })) continue;
      const auto end = std::partition(column.begin(), column.end(), [&](const auto& l) { return is_pivot(l.row); });
      factors_.lower_columns[row].searched = static_cast<Index>(end - column.begin());
    }
  }

  const ColumnMatrix& matrix_;
  const T* values_;
  const Workload& forecast_;
  const FactorRequest& request_;
  ColumnFactors<T> factors_;

  Array<T> x_;            ///< The current column, and zero outside its pattern.
  Array<Index> seen_in_;  ///< The last column that had each row.
  Array<Index> reached_;  ///< Its free rows from the front; at the back those of earlier pivots, in the order to apply.
  Index free_end_ = 0;
  Index used_begin_ = 0;
  Array<Step> path_;
  Array<Index> preferred_row_;  ///< The row that counts as each column's diagonal.
  Array<Index> preferring_col_;
};

}  // namespace

template <class T>
ColumnFactors<T> factor_with_pivoting(const ColumnMatrix& matrix, const T* values, const Workload& forecast,
                                      const FactorRequest& request) {
  return Pivoting<T>(matrix, values, forecast, request).run();
}

#define SLUICE_INSTANTIATE(T) \
  template ColumnFactors<T> factor_with_pivoting(const ColumnMatrix&, const T*, const Workload&, const FactorRequest&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
