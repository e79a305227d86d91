#include "factor/multifrontal.hpp"

#include "factor/determinant.hpp"
#include "factor/factor_run.hpp"
#include "factor/footprint.hpp"
#include "factor/settle.hpp"
#include "solve/triangular.hpp"

namespace sluice {
namespace {

template <class T>
class Multifrontal final : public FrontalFactorization<T> {
 public:
  Multifrontal(Devices<T>& devices, AssemblyTree tree, Scaling scaling, const Target& target)
      : devices_(devices),
        target_(target),
        scaling_(std::move(scaling)),
        exponents_{lend(devices.runtime(), scaling_.rows), lend(devices.runtime(), scaling_.cols)},
        planned_(std::make_shared<Structure>(devices.runtime(), std::move(tree))),
        partition_(partition_tree(planned_->tree, target)),
        footprint_(forecast_footprint(planned_->tree, partition_, target, sizeof(T))),
        settled_(planned_) {}

  FactorCounts factor(const Data<T>& values, const FactorRequest& request) override {
    // Pivots only ever move up the tree, so a long run of refactorizations now and then starts over from the plan.
    const bool reuse = request.reuse_pivots && settled_->factor_flops <= 2 * fresh_flops_;
    const std::shared_ptr<const Structure> start = reuse ? settled_ : planned_;
    std::unique_ptr<TriangularSolver<T>> solver = std::move(solver_);
    if (start != std::exchange(laid_out_for_, nullptr)) {
      solver.reset();
      factors_.clear();
      factors_.resize(partition_.parts.size());
      log_ = std::make_shared<PivotLog>(start->tree);
    }
    for (auto& part : factors_) {
      if (std::holds_alternative<TiledFactors<T>>(part) && !is_resident()) part = std::monostate();
    }

    // A pivot that only just passed must not be thrown out by a small change of the values.
    const auto threshold = static_cast<Real<T>>(reuse && start != planned_ ? request.threshold / 2 : request.threshold);
    FactorRun<T> run({devices_, target_, *start, partition_, values, threshold, *log_, factors_});
    run.run(request);
    contributions_ = run.take_contributions();

    if (log_->empty()) {
      settled_ = laid_out_for_ = start;
      settled_by_.reset();
    } else if (settled_by_ && log_->repeats(*settled_by_)) {
      solver.reset();
    } else {
      solver.reset();
      AssemblyTree tree = settle(devices_.runtime(), start->tree, *log_);
      if (const Index done = eliminated_pivots(tree); done < count(tree.col_order) && !target_.open_roots) {
        throw no_pivot_in(request.name_of(tree.col_order[done]), request.index_base);
      }
      settled_ = std::make_shared<Structure>(devices_.runtime(), std::move(tree));
      settled_by_ = target_.open_roots && start == planned_ ? log_ : nullptr;
    }
    solver_ = std::move(solver);
    if (!reuse) fresh_flops_ = settled_->factor_flops;
    delayed_pivots_ = (reuse ? delayed_pivots_ : 0) + log_->delayed_pivots();
    const double flops = settled_->factor_flops;
    return {settled_->factor_entries, flops, target_.gpus > 0 ? flops : 0, delayed_pivots_};
  }

  void solve(TaskGroup& group, const Data<T>& b, const Data<T>& x, Index columns, bool transposed) override {
    solver().solve(group, b, x, columns, transposed);
  }

  Determinant<T> determinant() override {
    const Data<T> pivots = solver().pivots();
    return determinant_of<T>(runtime::acquire(pivots).span(), settled_->tree.row_order, settled_->tree.col_order,
                             scaling_);
  }

  Offset peak_host_bytes() const override { return footprint_.host; }
  Offset peak_device_bytes() const override { return footprint_.device; }

  const AssemblyTree& settled_tree() const override { return settled_->tree; }
  Contribution<T> take_contribution(Index root) override {
    return std::move(contributions_[partition_.crossing_of[root]]);
  }

  TriangularSolver<T>& solver() override {
    if (!solver_)
      solver_ = std::make_unique<TriangularSolver<T>>(
          SolveInputs<T>{devices_, *settled_, partition_, factors_, exponents_, is_resident()});
    return *solver_;
  }

 private:
  /// With room to spare, the tiles are kept through a refactorization, which raises its peak a little.
  bool is_resident() const {
    return target_.gpus == 1 && footprint_.device < target_.gpu_entries * Offset{sizeof(T)} / 2;
  }

  Devices<T>& devices_;
  const Target target_;
  const Scaling scaling_;
  const Exponents exponents_;
  const std::shared_ptr<const Structure> planned_;
  const Partition partition_;
  const Footprint footprint_;

  std::shared_ptr<const Structure> settled_;  ///< Describes the last factors.
  /// The tree that the last factorization followed to the letter, if it did. The next one can then keep its storage,
  /// its batches and its solver.
  std::shared_ptr<const Structure> laid_out_for_;
  double fresh_flops_ = 0;     ///< Of the last factorization that started from the plan.
  Offset delayed_pivots_ = 0;  ///< Since then.
  std::shared_ptr<PivotLog> log_;
  /// What made `settled_` of the plan. Open roots that delay pivots start from the plan each time, and mostly repeat
  /// it.
  std::shared_ptr<const PivotLog> settled_by_;
  Factors<T> factors_;
  std::vector<Contribution<T>> contributions_;  ///< Of open roots.
  std::unique_ptr<TriangularSolver<T>> solver_;
};

}  // namespace

template <class T>
std::unique_ptr<FrontalFactorization<T>> make_multifrontal(Devices<T>& devices, AssemblyTree tree, Scaling scaling,
                                                           const Target& target) {
  return std::make_unique<Multifrontal<T>>(devices, std::move(tree), std::move(scaling), target);
}

#define SLUICE_INSTANTIATE(T)                                                                             \
  template std::unique_ptr<FrontalFactorization<T>> make_multifrontal(Devices<T>&, AssemblyTree, Scaling, \
                                                                      const Target&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
