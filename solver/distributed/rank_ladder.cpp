#include "distributed/rank_ladder.hpp"

#include <climits>

#include "solve/rescue.hpp"
#include "uses/apply.hpp"

namespace sluice::distributed {

template <class T>
RankLadder<T>::RankLadder(runtime::Runtime& rt, RankMatrix<T>& matrix, RankFronts<T>& fronts, const Command& creation)
    : matrix_(matrix),
      plain_(rt, matrix, fronts, false),
      transposed_(rt, matrix, fronts, true),
      is_mixed_(creation.mixed_precision),
      rows_are_cols_(creation.rows_are_cols) {}

template <class T>
std::optional<Accuracy> RankLadder<T>::solve(View<const T> b, View<T> x, bool transposed, Aims aims) {
  constexpr Index block_columns = 32;
  Accuracy accuracy;
  for (Index first = 0; first < b.cols; first += block_columns) {
    const Index end = std::min(first + block_columns, b.cols);
    if (!climb(b.col_range(first, end), x.col_range(first, end), transposed, aims, accuracy)) return std::nullopt;
  }
  return accuracy;
}

template <class T>
bool RankLadder<T>::climb(View<const T> b, View<T> x, bool transposed, Aims aims, Accuracy& accuracy) {
  const auto raise = [](int& most, int steps) { most = std::max(most, steps); };
  const double target = std::min(refinement_target<T>, aims.tolerance);
  std::vector<ResidualNorms> norms(b.cols);
  raise(accuracy.refinement_steps, system(transposed).refine(b, x, target, norms));
  int gmres_steps = 0;
  for (Index j = 0; j < b.cols; ++j) {
    if (!std::isfinite(norms[j].componentwise)) return false;
    const bool is_sensitive = norms[j].step > 0 && probe().is_ill_conditioned;
    if (!is_sensitive && norms[j].componentwise > target) {
      BestSolution<T> best{{b.column(j), b.column(j) + b.rows}, {x.column(j), x.column(j) + x.rows}, norms[j]};
      raise(accuracy.refinement_steps,
            refine_failing_rows(system(transposed), best, target,
                                is_mixed_ ? most_mixed_steps : most_steps_for_small_unknowns));
      if (gmres_steps < cheap_gmres_steps || aims.has_last_factors) {
        const int steps = improve_by_gmres(system(transposed), best, target, is_mixed_ ? most_mixed_steps : INT_MAX);
        raise(accuracy.gmres_steps, steps);
        gmres_steps += steps;
      }
      std::ranges::copy(best.x, x.column(j));
      norms[j] = best.norms;
    }
    if (norms[j].componentwise > (is_sensitive || aims.has_last_factors ? aims.tolerance : target)) return false;
    if (is_dominated<T>(norms[j]) && (probe().magnifies_rounding || !contracts())) return false;
    add_column(accuracy, norms[j], norms[j].componentwise);
  }
  return true;
}

template <class T>
const Probe& RankLadder<T>::probe() {
  if (!probe_) probe_ = probe_factors(plain_, matrix_.scaling());
  return *probe_;
}

template <class T>
bool RankLadder<T>::contracts() {
  if (!contracts_) contracts_ = rows_are_cols_ && refinement_contracts(plain_, matrix_.scaling());
  return *contracts_;
}

template <class T>
bool RankLadder<T>::confirm() {
  if (!confirmed_) confirmed_ = matrix_.is_equilibrated() && (is_mixed_ ? contracts() : probe().is_stable);
  return *confirmed_;
}

#define SLUICE_INSTANTIATE(T) template class RankLadder<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
