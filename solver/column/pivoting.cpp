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
    factors_.upper_starts.resize(matrix.order() + std::size_t{1});
    factors_.upper_starts[0] = 0;
    factors_.pivot_rows.resize(matrix.order());
    factors_.inverse_pivots.resize(matrix.order());
  }

  ColumnFactors<T> run() && {
    const double most_flops = 4 * forecast_.flops + 100.0 * matrix_.order() + 1e5;
    for (Index block = 0; block < matrix_.blocks(); ++block) {
      const Index begin = matrix_.block_starts[block], end = matrix_.block_starts[block + 1];
      for (Index j = begin; j < end; ++j) {
        report_progress(request_, j, matrix_.order(), forecast_.flops);
        if (static_cast<double>(flops_) > most_flops) throw ColumnLuUnsuited();
        const Reach reach = load(j, begin);
        apply_earlier_columns(reach);
        store(j, reach, choose_pivot(j, reach.free_rows));
      }
    }
    factors_.flops = static_cast<double>(flops_);
    factors_.lower.resize(lower_end_);
    factors_.upper.resize(upper_end_);
    return std::move(factors_);
  }

 private:
  struct Step {
    Index row;
    Index next;  ///< The entries of its column of L before this one are still to be followed.
  };

  /// The rows that a column has within its block.
  struct Reach {
    std::span<const Index> free_rows;
    std::span<const Index> used_rows;  ///< Those of earlier pivots, in the order to apply them.
  };

  bool is_pivot(Index row) const { return factors_.lower_columns[row].start != none; }

  /// The factors' arrays grow in steps, so meanwhile they are longer than their contents.
  static FactorEntry<T>* room_in(Array<FactorEntry<T>>& entries, Offset end, Offset more) {
    if (end + more > std::ssize(entries)) [[unlikely]]
      entries.resize(end + more + std::min<Offset>(end / 4, 512));
    return entries.data() + end;
  }

  /// Spreads column j over x, and finds the rows that it will have. Entries above the block go straight to U.
  Reach load(Index j, Index block_start) {
    Index* const first = reached_.data();
    Index* const last = first + matrix_.order();
    Index* free_end = first;
    Index* used_begin = last;
    Index* const seen_in = seen_in_.data();
    const LowerColumn* const columns = factors_.lower_columns.data();
    const FactorEntry<T>* const lower = factors_.lower.data();
    // Notes a row, and returns whether it is a new one with a column of L to follow.
    const auto visit = [&](Index row) {
      if (std::exchange(seen_in[row], j) == j) return false;
      if (columns[row].start != none) return true;
      *free_end++ = row;
      return false;
    };
    const auto enter = [&](Index row) {
      return Step{row, columns[row].searched == none ? columns[row].length : columns[row].searched};
    };
    const auto search_from = [&](Index root) {
      Step* top = path_.data();
      for (Step step = enter(root);;) {
        const FactorEntry<T>* const entries = lower + columns[step.row].start;
        while (step.next > 0 && !visit(entries[step.next - 1].row)) --step.next;
        if (step.next > 0) {
          *top++ = {step.row, step.next - 1};
          step = enter(entries[step.next - 1].row);
        } else {
          *--used_begin = step.row;
          if (top == path_.data()) return;
          step = *--top;
        }
      }
    };
    T* const x = x_.data();
    matrix_.for_each_in_column(j, values_, [&](Index row, T value) {
      if (row < block_start) {
        *room_in(factors_.upper, upper_end_++, 1) = {row, none, value};
      } else {
        x[row] = value;
        if (visit(row)) search_from(row);
      }
    });
    return {{first, free_end}, {used_begin, last}};
  }

  void apply_earlier_columns(const Reach& reach) {
    T* const x = x_.data();
    Offset updates = 0;
    for (const Index row : reach.used_rows) {
      const T u = x[row];
      for (const FactorEntry<T>& l : factors_.lower_column(row)) x[l.row] -= times(l.value, u);
      updates += factors_.lower_columns[row].length;
    }
    flops_ += 2 * updates + count(reach.free_rows) - 1;
  }

  /// The diagonal if it will do. Otherwise the large entry whose row was due soonest, which disturbs the ordering
  /// least.
  Index choose_pivot(Index j, std::span<const Index> free_rows) const {
    Real<T> largest = 0;
    Real<T> total = 0;
    for (const Index row : free_rows) {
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
    for (const Index row : free_rows) {
      if (!acceptable(row, std::max(request_.threshold, 0.1))) continue;
      if (best == none || preferring_col_[row] < preferring_col_[best]) best = row;
    }
    if (best == none) throw ColumnLuUnsuited();
    return best;
  }

  /// Moves the column from x, which it leaves zero, into the factors.
  void store(Index j, const Reach& reach, Index pivot_row) {
    T* const x = x_.data();
    const T inverse = kernels::quotient(T{1}, x[pivot_row]);
    factors_.pivot_rows[j] = pivot_row;
    factors_.inverse_pivots[j] = inverse;

    FactorEntry<T>* l = room_in(factors_.lower, lower_end_, count(reach.free_rows));
    for (const Index row : reach.free_rows) {
      *l = {row, pivot_row, times(std::exchange(x[row], T{0}), inverse)};
      l += row != pivot_row;
    }
    factors_.lower_columns[pivot_row] = {lower_end_, count(reach.free_rows) - 1, none};
    lower_end_ += count(reach.free_rows) - 1;

    FactorEntry<T>* u = room_in(factors_.upper, upper_end_, count(reach.used_rows));
    for (FactorEntry<T>* above = factors_.upper.data() + factors_.upper_starts[j]; above != u; ++above)
      *above = {above->row, pivot_row, times(above->value, inverse)};
    for (const Index row : reach.used_rows) {
      *u++ = {row, pivot_row, times(std::exchange(x[row], T{0}), inverse)};
      if (factors_.lower_columns[row].searched == none) prune(row, pivot_row);
    }
    factors_.upper_starts[j + 1] = upper_end_ += count(reach.used_rows);

    if (pivot_row == preferred_row_[j]) return;
    // The column that has lost its diagonal to this one gets this one's in its place.
    const Index other = preferring_col_[pivot_row];
    preferred_row_[other] = preferred_row_[j];
    preferring_col_[preferred_row_[j]] = other;
  }

  /// A column that has updated the new one, and holds its pivot's row, reaches its other free rows through the new one.
  void prune(Index row, Index pivot_row) {
    const std::span<FactorEntry<T>> column = factors_.lower_column(row);
    bool holds_pivot = false;
    for (const FactorEntry<T>& l : column) holds_pivot |= l.row == pivot_row;
    if (!holds_pivot) return;
    Index searched = 0;
    for (FactorEntry<T>& l : column) {
      if (is_pivot(l.row)) std::swap(l, column[searched++]);
    }
    factors_.lower_columns[row].searched = searched;
  }

  const ColumnMatrix& matrix_;
  const T* values_;
  const Workload& forecast_;
  const FactorRequest& request_;
  ColumnFactors<T> factors_;
  Offset lower_end_ = 0;
  Offset upper_end_ = 0;
  Offset flops_ = 0;

  Array<T> x_;            ///< The current column, and zero outside its pattern.
  Array<Index> seen_in_;  ///< The last column that had each row.
  Array<Index> reached_;  ///< The current column's free rows from the front, and its used rows at the back.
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
