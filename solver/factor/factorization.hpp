#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <stdexcept>
#include <vector>

#include "core/types.hpp"
#include "sluice/error.hpp"
#include "sluice/kernels/residual.hpp"
#include "sluice/options.hpp"
#include "sluice/runtime.hpp"
#include "sluice/statistics.hpp"
#include "supernodes/supernodes.hpp"

namespace sluice {

struct FactorRequest {
  double threshold;   ///< A pivot's magnitude is at least this fraction of the largest in its column.
  bool reuse_pivots;  ///< Start from the pivots of the last factorization that succeeded, if there was one.
  int index_base;
  const std::function<bool(const Progress&)>& progress;  ///< May be empty.
  std::span<const Index> names{};      ///< The caller's number for each column, if the matrix is cut from the caller's.
  double most_added_flops = HUGE_VAL;  ///< By delayed pivots. Beyond it, fronts throw `Overgrown`.
  double harmless = 0;                 ///< See `kernels::PivotRule`.

  Index name_of(Index column) const { return names.empty() ? column : names[column]; }
  /// The error for a column that elimination leaves without a pivot.
  Error no_pivot_in(Index column) const {
    const std::string name = std::to_string(name_of(column) + Offset{index_base});
    return {Failure::singular, "the matrix is singular: elimination leaves no pivot in column " + name};
  }
};

/// The plan does not suit the values, and a new one would cost less than to go on.
struct Overgrown : std::runtime_error {
  Overgrown() : std::runtime_error("delayed pivots have made the fronts too large") {}
};

struct FactorCounts {
  Offset entries = 0;
  double flops = 0;
  double gpu_flops = 0;  ///< Those of the tasks that ran on a GPU.
  Offset delayed_pivots = 0;

  FactorCounts& operator+=(const FactorCounts& more) {
    entries += more.entries;
    flops += more.flops;
    gpu_flops += more.gpu_flops;
    delayed_pivots += more.delayed_pivots;
    return *this;
  }
};

/// The signs of the pivots of a Hermitian form, which are those of the matrix's eigenvalues.
struct PivotSigns {
  Offset negative = 0;
  Index first_negative = none;  ///< The column of the first such pivot.
  Index first_positive = none;

  /// Counts a later pivot, or those of a later rank.
  PivotSigns& operator+=(const PivotSigns& more) {
    negative += more.negative;
    if (first_negative == none) first_negative = more.first_negative;
    if (first_positive == none) first_positive = more.first_positive;
    return *this;
  }
};

/// One method of factoring the matrices of one pattern. It scales and permutes by itself: its arguments and results
/// are those of the caller's matrix. Nothing here accepts a solution; see `CheckedSolver`.
template <class T>
class Factorization {
 public:
  virtual ~Factorization() = default;

  /// Factors the matrix with these values, which follow the order of its `SparseRows`. Throws `Failure::singular`,
  /// naming the column, when one is left without a pivot.
  virtual FactorCounts factor(const runtime::Data<T>& values, const FactorRequest& request) = 0;

  /// Submits tasks that overwrite x with the solution of A x = b, or of transpose(A) x = b. Both hold `columns`
  /// vectors, one after the other, and are different handles.
  virtual void solve(runtime::TaskGroup& group, const runtime::Data<T>& b, const runtime::Data<T>& x, Index columns,
                     bool transposed) = 0;

  /// Factors whose solves gain nothing from other threads can also solve *at once*: for one vector in host memory, on
  /// the calling thread, without tasks and in room that they keep. x may be b.
  virtual bool solves_at_once() const { return false; }
  virtual void solve_at_once(const T* /*b*/, T* /*x*/, bool /*transposed*/) {
    throw std::logic_error("these factors need tasks");
  }

  virtual Determinant<T> determinant() = 0;
  /// Only the fronts of a Hermitian form have them.
  virtual PivotSigns signs() { throw std::logic_error("these factors have no signs"); }
  /// The factors on the host, without their coupling. They may point into these, and last until the next `factor`.
  virtual SharedSupernodes<T> supernodes(Wanted wanted) = 0;

  /// The most host and device memory that factoring and solving will take if no pivot is delayed.
  virtual Offset peak_host_bytes() const = 0;
  virtual Offset peak_device_bytes() const = 0;
};

}  // namespace sluice
