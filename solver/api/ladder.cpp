#include "api/ladder.hpp"

#include <fmt/core.h>

#include <climits>

#include "core/loops.hpp"
#include "solve/gmres.hpp"

namespace sluice {
namespace {

/// Enough columns for GEMM to pay, and few enough to keep the work vectors small beside the factors.
constexpr Offset block_columns = 32;
/// More would cost each solve more time and memory than factors in full precision do.
constexpr int most_mixed_gmres_steps = 10;
/// After so many on one block, a stricter factorization is cheaper than GMRES on the rest of its columns.
constexpr int most_gmres_steps_of_a_block = 200;

template <class T>
constexpr double default_tolerance = sizeof(Real<T>) == sizeof(double) ? 1e-12 : 5e-4;

double normwise_error(const ResidualNorms& norms) {
  if (norms.residual == 0) return 0;
  return std::isfinite(norms.componentwise) ? norms.residual / (norms.matrix * norms.x + norms.b) : HUGE_VAL;
}

template <class T>
void conjugate(runtime::Runtime& rt, std::span<T> v) {
  for_each_index(rt, std::ssize(v), [&](Offset i) { v[i] = kernels::conjugate(v[i]); });
}

}  // namespace

template <class T>
Ladder<T>::Ladder(FactoredMatrix<T>& matrix, const CallerArrays<T>& arrays, const Options& options)
    : matrix_(matrix),
      arrays_(arrays),
      index_base_(options.index_base),
      tolerance_(options.tolerance.value_or(default_tolerance<T>)),
      target_(std::min(refinement_target<T>, tolerance_)) {}

template <class T>
void Ladder<T>::solve(std::span<const T> b, std::span<T> x, Operation operation, Accuracy& accuracy) {
  const Offset n = matrix_.order();
  runtime::Runtime& rt = matrix_.system(false).runtime();
  if (std::ssize(b) > n) require_finite(arrays_.lend(b));  // of a single column, the residual's norms will tell
  const bool transposed = operation != Operation::plain;
  const bool conjugated = is_complex<T> && operation == Operation::adjoint;  // the transposed system, for conj(b)

  std::optional<Error> failure;
  for (Offset first = 0; first * n < std::ssize(b); first += block_columns) {
    const Offset size = std::min(block_columns * n, std::ssize(b) - first * n);
    const std::span<const T> given = b.subspan(first * n, size);
    const std::span<T> block = x.subspan(first * n, size);
    const Data<T> sides = conjugated || b.data() == x.data() ? arrays_.copy_of(given) : arrays_.lend(given);
    if (conjugated) conjugate(rt, runtime::acquire(sides, runtime::Mode::read_write).span());
    solve_block(sides, block, transposed, accuracy);
    for (Index j = 0; j < count(best_); ++j) {
      const ResidualNorms norms = best_[j].value();
      if (norms.componentwise > std::max(tolerance_, accuracy.componentwise_error)) {
        failure = shortfall(transposed, sides, block, j, first);
      }
      accuracy.componentwise_error = std::max(accuracy.componentwise_error, norms.componentwise);
      accuracy.normwise_error = std::max(accuracy.normwise_error, normwise_error(norms));
    }
    if (conjugated) arrays_.change(block, [&](std::span<T> values) { conjugate(rt, values); });
  }
  if (failure) throw Error(*failure);
}

template <class T>
void Ladder<T>::require_finite(const Data<T>& sides) const {
  const Offset n = matrix_.order();
  const auto b = runtime::acquire(sides);
  const Offset bad = first_where(matrix_.system(false).runtime(), std::ssize(b), [&](Offset i) {
    return !std::isfinite(std::real(b[i])) || !std::isfinite(std::imag(b[i]));
  });
  if (bad == none) return;
  throw Error(Failure::bad_input,
              fmt::format("right-hand side {} is not finite in row {}", bad / n + index_base_, bad % n + index_base_));
}

template <class T>
void Ladder<T>::solve_block(const Data<T>& b, std::span<T> x, bool transposed, Accuracy& accuracy) {
  const System<T> system = matrix_.system(transposed);
  const auto columns = static_cast<Index>(std::ssize(x) / system.order());
  if (vectors_.columns() != columns) vectors_ = RefinementVectors<T>(system, columns);
  best_.assign(columns, std::nullopt);
  const auto falls_short = [&](const auto& norms) { return norms->componentwise > target_; };
  while (true) {
    refine(matrix_.system(transposed), b, x, accuracy);
    Index j = 0;
    const auto improve_column = [&] { return improve(matrix_.system(transposed), b, x, j, accuracy); };
    for (int steps = 0; j < columns && steps < most_gmres_steps_of_a_block; ++j) steps += improve_column();
    if (std::ranges::none_of(best_, falls_short)) return;
    if (!matrix_.factor_more_strictly()) {
      for (; j < columns; ++j) improve_column();
      return;
    }
    ++accuracy.refactorizations;
  }
}

template <class T>
void Ladder<T>::refine(const System<T>& system, const Data<T>& b, std::span<T> x, Accuracy& accuracy) {
  const Offset n = system.order();
  const auto deliver = [&](Index j, const Data<T>& found, const ResidualNorms& norms) {
    if (!std::isfinite(norms.b)) require_finite(b);
    if (best_[j] && best_[j]->componentwise <= norms.componentwise) return;
    arrays_.fill(x.subspan(j * n, n), found, j * n, system.gpu);
    best_[j] = norms;
  };
  const int steps = solve_and_refine<T>(system, b, vectors_, target_, deliver);
  accuracy.refinement_steps = std::max(accuracy.refinement_steps, steps);
}

template <class T>
int Ladder<T>::improve(const System<T>& system, const Data<T>& b, std::span<T> x, Index j, Accuracy& accuracy) {
  ResidualNorms& norms = best_[j].value();
  if (norms.componentwise <= target_) return 0;
  const Offset n = system.order();
  const int most_steps = matrix_.statistics().mixed_precision ? most_mixed_gmres_steps : INT_MAX;
  int steps = 0;
  arrays_.change(x.subspan(j * n, n), [&](std::span<T> column) {
    steps =
        improve_by_gmres<T>(system, runtime::acquire(b).span().subspan(j * n, n), column, norms, target_, most_steps);
  });
  accuracy.gmres_steps = std::max(accuracy.gmres_steps, steps);
  return steps;
}

template <class T>
Error Ladder<T>::shortfall(bool transposed, const Data<T>& b, std::span<const T> block, Index column,
                           Offset first_column) const {
  const std::size_t n = matrix_.order();
  Array<T> residual(n);
  const ResidualNorms norms = arrays_.with_values(block.subspan(column * n, n), [&](std::span<const T> x) {
    return matrix_.system(transposed).residual(runtime::acquire(b).span().subspan(column * n, n), x, residual);
  });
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
