#include "column/column_lu.hpp"

#include "column/schedule.hpp"
#include "core/loops.hpp"
#include "factor/determinant.hpp"
#include "supernodes/from_columns.hpp"

namespace sluice {
namespace {

using kernels::times;

template <class T>
class ColumnLu final : public Factorization<T> {
 public:
  ColumnLu(runtime::Runtime& rt, const SparseRows& pattern, Scaling scaling, Elimination elimination,
           bool may_be_reducible)
      : rt_(rt),
        scaling_(std::move(scaling)),
        forecast_(elimination.work),
        matrix_(arrange_columns(rt, pattern, scaling_, std::move(elimination), may_be_reducible)) {}

  FactorCounts factor(const runtime::Data<T>& data, const FactorRequest& request) override {
    const runtime::Acquired<T> values = runtime::acquire(data);
    const UnderflowScope flushing = flush_to_zero();
    const bool replays = request.reuse_pivots && !stages_.empty();
    if (replays && !schedule_) schedule_ = schedule_replay(matrix_, factors_, rt_.workers());
    if (!replays || !replay(rt_, matrix_, values.data(), request, *schedule_, factors_)) {
      stages_.clear();
      schedule_.reset();
      factors_ = {};
      factors_ = factor_with_pivoting(matrix_, values.data(), forecast_, request);
      work_.resize(matrix_.order());
      stages_ = find_stages();
    }
    return {.entries = std::ssize(factors_.lower) + std::ssize(factors_.upper) + matrix_.order(),
            .flops = factors_.flops};
  }

  void solve(runtime::TaskGroup& group, const runtime::Data<T>& b, const runtime::Data<T>& x, Index columns,
             bool transposed) override {
    const auto solve_columns = [this, b, x, columns, transposed](runtime::TaskContext& context) {
      const T* sides = context[b];
      T* solutions = context[x];
      runtime::parallel_for(rt_, columns, [&](Offset column) {
        const Offset first = column * matrix_.order();
        Array<T> w(matrix_.order());
        solve_one(sides + first, w.data(), solutions + first, transposed);
      });
    };
    group.submit({.name = "column solve", .data = {runtime::read(b), runtime::write(x)}, .cpu = solve_columns});
  }

  bool solves_at_once() const override { return true; }
  void solve_at_once(const T* b, T* x, bool transposed) override { solve_one(b, work_.data(), x, transposed); }

  Determinant<T> determinant() override {
    const Index order = matrix_.order();
    const auto pivots =
        tabulate<T>(rt_, order, [&](Index j) { return kernels::quotient(T{1}, factors_.inverse_pivots[j]); });
    const auto rows = tabulate<Index>(rt_, order, [&](Index j) { return matrix_.row_order[factors_.pivot_rows[j]]; });
    return determinant_of<T>(pivots, rows, matrix_.col_order, scaling_);
  }

  SharedSupernodes<T> supernodes(Wanted /*wanted*/) override { return supernodes_of(rt_, matrix_, factors_, scaling_); }

  Offset peak_host_bytes() const override {
    constexpr Offset bytes_a_column = 2 * sizeof(T) + sizeof(LowerColumn) + 2 * sizeof(Offset) + 10 * sizeof(Index);
    return std::max<Offset>(forecast_.entries - matrix_.order(), matrix_.starts.back()) *
               Offset{sizeof(FactorEntry<T>)} +
           matrix_.starts.back() * Offset{sizeof(ColumnMatrix::Entry)} + matrix_.order() * bytes_a_column;
  }
  Offset peak_device_bytes() const override { return 0; }

 private:
  /// Where a run of blocks ends in L and in U. Only its last block has entries in L, so that a solve can go through the
  /// run in two plain loops, however many blocks and columns it has.
  struct Stage {
    Offset lower_end;
    Offset upper_end;
  };

  /// They start with an empty one.
  std::vector<Stage> find_stages() const {
    std::vector<Stage> stages = {{0, 0}};
    for (Index block = 0; block < matrix_.blocks() && matrix_.order() > 0; ++block) {
      const Index end = matrix_.block_starts[block + 1];
      const Offset lower_end = factors_.lower_columns[factors_.pivot_rows[end - 1]].start;
      if (lower_end > stages.back().lower_end || end == matrix_.order()) {
        stages.push_back({lower_end, factors_.upper_starts[end]});
      }
    }
    return stages;
  }

  /// `w` is a work vector.
  void solve_one(const T* b, T* w, T* x, bool transposed) const {
    transposed ? solve_transposed(b, w, x) : solve_plain(b, w, x);
  }

  void solve_plain(const T* b, T* __restrict w, T* x) const {
    for (Index i = 0; i < matrix_.order(); ++i) w[i] = scaled_quickly(b[matrix_.row_order[i]], matrix_.scaling.rows[i]);
    const auto apply = [&](const FactorEntry<T>& entry) { w[entry.row] -= times(entry.value, w[entry.pivot_row]); };
    for (Index s = count(stages_) - 1; s > 0; --s) {
      for (Offset k = stages_[s - 1].lower_end; k < stages_[s].lower_end; ++k) apply(factors_.lower[k]);
      for (Offset k = stages_[s].upper_end; k > stages_[s - 1].upper_end; --k) apply(factors_.upper[k - 1]);
    }
    for (Index j = 0; j < matrix_.order(); ++j)
      x[matrix_.col_order[j]] =
          scaled_quickly(times(w[factors_.pivot_rows[j]], factors_.inverse_pivots[j]), matrix_.scaling.cols[j]);
  }

  /// The steps of `solve_plain`, each transposed, from the last to the first.
  void solve_transposed(const T* b, T* __restrict w, T* x) const {
    for (Index j = 0; j < matrix_.order(); ++j)
      w[factors_.pivot_rows[j]] =
          times(scaled_quickly(b[matrix_.col_order[j]], matrix_.scaling.cols[j]), factors_.inverse_pivots[j]);
    const auto apply = [&](const FactorEntry<T>& entry) { w[entry.pivot_row] -= times(entry.value, w[entry.row]); };
    for (Index s = 1; s < count(stages_); ++s) {
      for (Offset k = stages_[s - 1].upper_end; k < stages_[s].upper_end; ++k) apply(factors_.upper[k]);
      for (Offset k = stages_[s].lower_end; k > stages_[s - 1].lower_end; --k) apply(factors_.lower[k - 1]);
    }
    for (Index i = 0; i < matrix_.order(); ++i) x[matrix_.row_order[i]] = scaled_quickly(w[i], matrix_.scaling.rows[i]);
  }

  runtime::Runtime& rt_;
  Scaling scaling_;
  Workload forecast_;
  ColumnMatrix matrix_;
  ColumnFactors<T> factors_;
  std::vector<Stage> stages_;               ///< Empty while there are no factors.
  std::optional<ReplaySchedule> schedule_;  ///< Made for the first refactorization.
  Array<T> work_;
};

}  // namespace

template <class T>
std::unique_ptr<Factorization<T>> make_column_lu(runtime::Runtime& rt, const SparseRows& pattern, Scaling scaling,
                                                 Elimination elimination, bool may_be_reducible) {
  return std::make_unique<ColumnLu<T>>(rt, pattern, std::move(scaling), std::move(elimination), may_be_reducible);
}

#define SLUICE_INSTANTIATE(T)                                                                              \
  template std::unique_ptr<Factorization<T>> make_column_lu(runtime::Runtime&, const SparseRows&, Scaling, \
                                                            Elimination, bool);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
