#include "factor/fronts.hpp"

#include "factor/determinant.hpp"
#include "factor/settle.hpp"

namespace sluice {

template <class T>
Fronts<T>::Fronts(Devices<T>& devices, AssemblyTree tree, Scaling scaling, Target target, FactorShared factor_shared)
    : devices_(devices),
      target_(std::move(target)),
      form_(form_of<T>(tree)),
      factor_shared_(std::move(factor_shared)),
      scaling_(std::move(scaling)),
      exponents_{lend(devices.runtime(), scaling_.rows), lend(devices.runtime(), scaling_.cols)},
      partition_(partition_tree(tree, target_)),
      footprint_(forecast_footprint(tree, partition_, target_)),
      planned_(make_plan(std::move(tree))),
      settled_(planned_) {}

template <class T>
FactorCounts Fronts<T>::factor(const Data<T>& values, const FactorRequest& request) {
  const std::shared_ptr<const Plan> start = start_for(request);
  const bool pivots_have_moved = log_ && !log_->empty();
  if (start != std::exchange(laid_out_for_, nullptr)) {
    factors_.clear();
    factors_.resize(partition_.parts.size());
    log_.emplace(start->tree);
  }
  release_tiles();
  double planned_flops = start->own.flops;
  for (Index p = 0; p < count(factors_); ++p) {
    if (partition_.parts[p].ranks() > 1) planned_flops += partition_.parts[p].flops;
  }
  tally_.cpu = tally_.gpu = 0;

  // Above a threshold of a quarter, a regular symmetric matrix may have no pivot and no pair that passes.
  const double threshold = start->tree.is_symmetric() ? std::min(request.threshold, 0.25) : request.threshold;
  // A pivot that only just passed must not be thrown out by a small change of the values.
  const PivotRule<T> rule{static_cast<Real<T>>(start != planned_ ? threshold / 2 : threshold),
                          static_cast<Real<T>>(request.harmless), start->tree.symmetry};
  FactorRun<T> run({devices_, form_, target_, *start, partition_, request, values, rule, pivots_have_moved,
                    planned_flops, *log_, factors_, tally_});
  run.factor_own_parts();
  if (factor_shared_) factor_shared_(run);

  settled_ = log_->empty() ? start : settle_plan(*start, request);
  if (log_->empty()) laid_out_for_ = start;
  const bool from_first_plan = !request.reuse_pivots || !has_useful_pivots();
  counts_ = count_all();
  if (from_first_plan || first_flops_ == 0) first_flops_ = counts_.flops;
  return counts_;
}

/// The tiles of large fronts are needed last, when the open fronts below them have gone.
template <class T>
void Fronts<T>::release_tiles() {
  for (auto& of_part : factors_) {
    if (std::holds_alternative<LargeFront<T>>(of_part)) of_part = std::monostate();
  }
}

template <class T>
auto Fronts<T>::start_for(const FactorRequest& request) const -> const std::shared_ptr<const Plan>& {
  return request.reuse_pivots && has_useful_pivots() ? settled_ : planned_;
}

template <class T>
auto Fronts<T>::make_plan(AssemblyTree tree) const -> std::shared_ptr<Plan> {
  auto plan = std::make_shared<Plan>(devices_.runtime(), std::move(tree));
  for (const Front& front : std::span(plan->tree.fronts).first(partition_.own_fronts)) {
    plan->own.entries += form_.entries(front.pivots, front.border);
    if (!plan->tree.is_open(&front - plan->tree.fronts.data()))
      plan->own.flops += form_.flops(front.pivots, front.border);
  }
  return plan;
}

template <class T>
auto Fronts<T>::settle_plan(const Plan& start, const FactorRequest& request) const -> std::shared_ptr<const Plan> {
  AssemblyTree tree = settle(devices_.runtime(), start.tree, *log_);
  const Index eliminated = tree.fronts.back().first_pivot + tree.fronts.back().pivots;
  for (const Index col : std::span(tree.col_order).subspan(eliminated)) {
    if (col != none) throw request.no_pivot_in(col);  // another rank's column is reported there
  }
  for (const Index f : tree.open_fronts) {  // no pivot may be delayed into them
    for (Index k = start.tree.fronts[f].pivots; k < tree.fronts[f].pivots; ++k) {
      if (const Index col = tree.col_order[tree.fronts[f].first_pivot + k]; col != none) throw request.no_pivot_in(col);
    }
  }
  const std::shared_ptr<Plan> plan = make_plan(std::move(tree));
  plan->own.delayed_pivots = start.own.delayed_pivots;
  plan->odd = start.odd;
  for (Index f = 0; f < count(start.tree.fronts); ++f) {
    const Part& part = partition_.parts[partition_.part_of[f]];
    // A shared front counts on the first rank of its grid, and a stand-in nowhere.
    if (log_->of(f) == nullptr || part.tiling.grid.first != target_.rank || f < part.begin) continue;
    plan->own.delayed_pivots += log_->delayed_by(f);
    // A delay moves a row and a column alike, so only the permutations inside the fronts can turn the sign.
    plan->odd ^= differ_oddly(log_->of(f)->rows, log_->of(f)->cols);
  }
  return plan;
}

template <class T>
FactorCounts Fronts<T>::count_all() const {
  FactorCounts counts = settled_->own;
  for (Index p = count(factors_) - count(target_.shared); p < count(factors_); ++p) {
    const Part& part = partition_.parts[p];
    const Front& front = settled_->tree.fronts[part.begin];
    counts.flops += std::get<LargeFront<T>>(factors_[p]).flops;
    if (part.tiling.grid.first == target_.rank) counts.entries += form_.entries(front.pivots, front.border);
  }
  // Tasks also count work that was thrown away, so they only give the proportion.
  const auto on_gpu = static_cast<double>(tally_.gpu);
  counts.gpu_flops = on_gpu > 0 ? on_gpu / (on_gpu + static_cast<double>(tally_.cpu)) * counts.flops : 0;
  return counts;
}

template <class T>
Determinant<T> Fronts<T>::determinant() const {
  Array<Index> rows = planned_->tree.row_order;
  Array<Index> cols = planned_->tree.col_order;
  std::erase(rows, none);
  std::erase(cols, none);
  std::vector<T> own_pivots = pivots();
  std::erase(own_pivots, T{});
  Determinant<T> result = determinant_of<T>(own_pivots, rows, cols, scaling_);
  if (settled_->odd) result.phase = -result.phase;
  return result;
}

#define SLUICE_INSTANTIATE(T) template class Fronts<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
