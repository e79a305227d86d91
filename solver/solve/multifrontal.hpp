#pragma once

#include "factor/determinant.hpp"
#include "factor/fronts.hpp"
#include "solve/triangular.hpp"
#include "solve/whole_sweep.hpp"
#include "supernodes/from_fronts.hpp"

namespace sluice {

/// The multifrontal method: factored fronts, and the solves with them.
template <class T>
class Multifrontal final : public Factorization<T> {
 public:
  /// `scaling` is the one that the tree's entries carry. The last two are needed if `target` has shared fronts.
  Multifrontal(Devices<T>& devices, AssemblyTree tree, Scaling scaling, const Target& target,
               typename Fronts<T>::FactorShared factor_shared = {}, SolveShared<T> solve_shared = {})
      : fronts_(devices, std::move(tree), std::move(scaling), target, std::move(factor_shared)),
        solve_shared_(std::move(solve_shared)) {}

  /// The solvers survive only a factorization that leaves all factors where they were.
  FactorCounts factor(const Data<T>& values, const FactorRequest& request) override {
    Solvers kept = std::exchange(solvers_, {});
    if (!fronts_.keeps_storage(request)) kept = {};
    const FactorCounts counts = fronts_.factor(values, request);
    if (fronts_.followed_tree()) solvers_ = std::move(kept);
    solves_at_once_ = WholeSweep<T>::suits(fronts_.view().partition, counts.entries);
    return counts;
  }

  void solve(TaskGroup& group, const Data<T>& b, const Data<T>& x, Index columns, bool transposed) override {
    solver().solve(group, b, x, columns, transposed);
  }
  bool solves_at_once() const override { return solves_at_once_; }
  void solve_at_once(const T* b, T* x, bool transposed) override {
    if (!solvers_.at_once) solvers_.at_once = std::make_unique<WholeSweep<T>>(fronts_.view(), fronts_.scaling());
    solvers_.at_once->solve(b, x, transposed);
  }
  Determinant<T> determinant() override { return fronts_.determinant(); }
  PivotSigns signs() override { return signs_of<T>(fronts_.pivots(), fronts_.view().structure.tree.col_order); }
  SharedSupernodes<T> supernodes(Wanted wanted) override {
    return supernodes_of(fronts_.view(), fronts_.scaling(), wanted);
  }
  Offset peak_host_bytes() const override { return fronts_.footprint().host; }
  Offset peak_device_bytes() const override { return fronts_.footprint().device; }

  const Fronts<T>& fronts() const { return fronts_; }
  TriangularSolver<T>& solver() {
    if (!solvers_.by_tasks) solvers_.by_tasks = std::make_unique<TriangularSolver<T>>(fronts_.view(), solve_shared_);
    return *solvers_.by_tasks;
  }

 private:
  /// Each is made when it is first needed.
  struct Solvers {
    std::unique_ptr<TriangularSolver<T>> by_tasks;
    std::unique_ptr<WholeSweep<T>> at_once;
  };

  Fronts<T> fronts_;
  const SolveShared<T> solve_shared_;
  Solvers solvers_;
  bool solves_at_once_ = false;
};

}  // namespace sluice
