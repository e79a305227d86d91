#pragma once

#include <memory>

#include "core/scaling.hpp"
#include "factor/factor_run.hpp"
#include "factor/footprint.hpp"

namespace sluice {

/// The fronts of a tree and their factors, from one factorization to the next. Across ranks, those of one rank.
template <class T>
class Fronts {
 public:
  /// Factors the parts that ranks share, once the others are done, and waits for them.
  using FactorShared = std::function<void(FactorRun<T>&)>;

  /// `scaling` is the one that the tree's entries carry.
  Fronts(Devices<T>& devices, AssemblyTree tree, Scaling scaling, Target target, FactorShared factor_shared = {});

  /// Whether the last pivots are still a good start. Pivots only ever move up the tree, so a long run of
  /// refactorizations has to start over from the plan now and then.
  bool has_useful_pivots() const { return counts_.flops <= 2 * first_flops_; }
  /// Whether the factorization for this request will start in the storage of the last one, laid out as that left it.
  bool keeps_storage(const FactorRequest& request) const { return start_for(request) == laid_out_for_; }
  /// Whether the last factorization took just the pivots that it started from. If it also kept its storage, then
  /// `view()` refers to the same things as before it.
  bool followed_tree() const { return laid_out_for_ != nullptr; }

  /// See `Factorization::factor`. Across ranks, all must agree on `reuse_pivots`, and their counts add up.
  FactorCounts factor(const Data<T>& values, const FactorRequest& request);

  FactorView<T> view() const { return {devices_, form_, *settled_, partition_, factors_, exponents_, is_resident()}; }
  /// See `FrontForm::pivots`.
  std::vector<T> pivots() const { return form_.pivots(view()); }
  /// Across ranks, the product of all ranks' is that of the matrix with its rows and columns sorted by rank.
  Determinant<T> determinant() const;
  const Scaling& scaling() const { return scaling_; }
  const Footprint& footprint() const { return footprint_; }

 private:
  /// A tree, and what is known of factors that follow it.
  struct Plan : Structure {
    using Structure::Structure;

    FactorCounts own{};  ///< Of this rank's own fronts. The delays are those that led here from the first plan.
    bool odd = false;    ///< Whether those delays and the swaps turn the sign of the determinant.
  };

  std::shared_ptr<Plan> make_plan(AssemblyTree tree) const;
  std::shared_ptr<const Plan> settle_plan(const Plan& start, const FactorRequest& request) const;
  const std::shared_ptr<const Plan>& start_for(const FactorRequest& request) const;
  FactorCounts count_all() const;
  void release_tiles();
  /// With room to spare, the factors all stay on the GPU, and a solve can take them at once.
  bool is_resident() const {
    return target_.gpus == 1 && footprint_.device < target_.gpu_entries * Offset{sizeof(T)} / 2;
  }

  Devices<T>& devices_;
  const Target target_;
  const FrontForm<T>& form_;
  const FactorShared factor_shared_;
  const Scaling scaling_;
  const Exponents exponents_;
  const Partition partition_;
  const Footprint footprint_;
  const std::shared_ptr<const Plan> planned_;
  std::shared_ptr<const Plan> settled_;       ///< Describes the last factors.
  std::shared_ptr<const Plan> laid_out_for_;  ///< The one that the last factorization followed to the letter, if any.

  FactorCounts counts_;     ///< Of the last factors.
  double first_flops_ = 0;  ///< Of the last factorization that started from the first plan.
  FlopTally tally_;
  std::optional<PivotLog> log_;
  Factors<T> factors_;
};

}  // namespace sluice
