#include "api/ladder.hpp"

#include <fmt/core.h>

#include "core/loops.hpp"
#include "solve/gmres.hpp"

namespace sluice {
namespace {

/// Enough columns for GEMM to pay, and few enough to keep the work vectors small beside the factors.
constexpr Offset block_columns = 32;

template <class T>
constexpr double default_tolerance = sizeof(Real<T>) == sizeof(double) ? 1e-12 : 5e-4;

double normwise_error(const ResidualNorms& norms) {
  if (norms.residual == 0) return 0;
  return std::isfinite(norms.componentwise) ? norms.residual / (norms.matrix * norms.x + norms.b) : HUGE_VAL;
}

template <class T>
void copy(runtime::Runtime& rt, std::span<const T> from, std::span<T> to) {
  runtime::parallel_chunks(rt, std::ssize(from), light_grain, [&](Offset begin, Offset end) {
    std::copy(from.begin() + begin, from.begin() + end, to.begin() + begin);
  });
}

/// The adjoint system is the transposed one, with b and x conjugated.
template <class T>
void conjugate_for(Operation operation, runtime::Runtime& rt, std::span<T> v) {
  if (!is_complex<T> || operation != Operation::adjoint) return;
  for_each_index(rt, std::ssize(v), [&](Offset i) { v[i] = kernels::conjugate(v[i]); });
}

}  // namespace

template <class T>
Ladder<T>::Ladder(FactoredMatrix<T>& matrix, const Options& options)
    : matrix_(matrix),
      index_base_(options.index_base),
      tolerance_(options.tolerance.value_or(default_tolerance<T>)),
      target_(std::min(refinement_target<T>, tolerance_)) {}

template <class T>
void Ladder<T>::solve(std::span<const T> b, std::span<T> x, Operation operation, Accuracy& accuracy) {
  const Offset n = matrix_.order();
  runtime::Runtime& rt = matrix_.system(false).runtime();
  const Offset bad = first_where(
      rt, std::ssize(b), [&](Offset i) { return !std::isfinite(std::real(b[i])) || !std::isfinite(std::imag(b[i])); });
  if (bad != none) {
    throw Error(Failure::bad_input, fmt::format("right-hand side {} is not finite in row {}", bad / n + index_base_,
                                                bad % n + index_base_));
  }

  std::optional<Error> failure;
  for (Offset first = 0; first * n < std::ssize(b); first += block_columns) {
    const Offset size = std::min(block_columns * n, std::ssize(b) - first * n);
    const std::span<T> block = x.subspan(first * n, size);
    solve_block(b.subspan(first * n, size), block, operation, accuracy);
    for (Index j = 0; j < count(best_); ++j) {
      const ResidualNorms norms = best_[j].value();
      if (norms.componentwise > std::max(tolerance_, accuracy.componentwise_error)) {
        failure = shortfall(matrix_.system(operation != Operation::plain), block, j, first);
      }
      accuracy.componentwise_error = std::max(accuracy.componentwise_error, norms.componentwise);
      accuracy.normwise_error = std::max(accuracy.normwise_error, normwise_error(norms));
    }
    conjugate_for(operation, rt, block);
  }
  if (failure) throw Error(*failure);
}

template <class T>
void Ladder<T>::solve_block(std::span<const T> b, std::span<T> x, Operation operation, Accuracy& accuracy) {
  const bool transposed = operation != Operation::plain;
  const System<T> system = matrix_.system(transposed);
  const auto columns = static_cast<Index>(std::ssize(b) / system.order());
  if (vectors_.columns() != columns) vectors_ = RefinementVectors<T>(system, columns);
  {
    const auto own = runtime::acquire(vectors_.b, runtime::Mode::write);
    copy(system.runtime(), b, own.span());
    conjugate_for(operation, system.runtime(), own.span());
  }
  best_.assign(columns, std::nullopt);
  refine(system, x, accuracy);
  const auto falls_short = [&](const auto& norms) { return norms->componentwise > target_; };
  if (std::ranges::any_of(best_, falls_short) && matrix_.factor_more_strictly()) {
    ++accuracy.refactorizations;
    refine(matrix_.system(transposed), x, accuracy);
  }
}

/// The first two rungs.
template <class T>
void Ladder<T>::refine(const System<T>& system, std::span<T> x, Accuracy& accuracy) {
  const std::size_t n = system.order();
  const int steps =
      solve_and_refine<T>(system, vectors_, target_, [&](Index j, auto found, const ResidualNorms& norms) {
        if (best_[j] && best_[j]->componentwise <= norms.componentwise) return;
        copy(system.runtime(), found, x.subspan(j * n, n));
        best_[j] = norms;
      });
  accuracy.refinement_steps = std::max(accuracy.refinement_steps, steps);
  for (Index j = 0; j < count(best_); ++j) {
    ResidualNorms& norms = best_[j].value();
    if (norms.componentwise <= target_) continue;
    const auto b = runtime::acquire(vectors_.b);
    const int more = improve_by_gmres<T>(system, b.span().subspan(j * n, n), x.subspan(j * n, n), norms, target_);
    accuracy.gmres_steps = std::max(accuracy.gmres_steps, more);
  }
}

template <class T>
Error Ladder<T>::shortfall(const System<T>& system, std::span<const T> block, Index column, Offset first_column) const {
  const std::size_t n = system.order();
  const std::span<const T> x = block.subspan(column * n, n);
  const auto all_b = runtime::acquire(vectors_.b);
  const std::span<const T> b = all_b.span().subspan(column * n, n);
  Array<T> residual(n);
  const ResidualNorms norms = system.residual(b, x, residual);
  const Offset side = first_column + column + index_base_;
  if (!std::isfinite(norms.componentwise)) {
    return {Failure::inaccurate, fmt::format("the accuracy was not reached: the solution for right-hand side {} "
                                             "overflows, so the matrix is singular to working precision",
                                             side)};
  }
  return {Failure::inaccurate,
          fmt::format("the accuracy was not reached: the backward error is {:.1e} in row {} of right-hand side {}, and "
                      "the tolerance is {:.1e}",
                      best_[column].value().componentwise, Offset{norms.worst_row} + index_base_, side, tolerance_)};
}

#define SLUICE_INSTANTIATE(T) template class Ladder<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
