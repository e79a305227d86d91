#include "api/checked_solve.hpp"

#include <fmt/core.h>

#include "api/guarded.hpp"

namespace sluice {
namespace {

/// Enough columns for GEMM to pay, and few enough to keep the work vectors small beside the factors.
constexpr Offset block_columns = 32;

double normwise_error(const ResidualNorms& norms) {
  if (norms.residual == 0) return 0;
  return std::isfinite(norms.componentwise) ? norms.residual / (norms.matrix * norms.x + norms.b) : HUGE_VAL;
}

}  // namespace

template <class T>
CheckedSolve<T>::CheckedSolve(FactoredMatrix<T>& matrix, const CallerArrays<T>& arrays, const Options& options)
    : matrix_(matrix),
      arrays_(arrays),
      index_base_(options.index_base),
      tolerance_(options.tolerance.value_or(default_tolerance<T>)),
      ladder_(matrix, arrays, tolerance_) {}

template <class T>
void CheckedSolve<T>::solve(std::span<const T> b, std::span<T> x, Operation operation, Accuracy& accuracy) {
  const Offset n = matrix_.order();
  const bool transposed = operation != Operation::plain;
  const bool conjugated = is_complex<T> && operation == Operation::adjoint;  // the transposed system, for conj(b)

  std::optional<Error> failure;
  bool amplified = false;
  // `sides()` gives the right-hand sides of these verdicts, from column `first` on.
  const auto judge = [&](std::span<const Verdict> verdicts, Offset first, auto sides) {
    for (Offset j = 0; const Verdict& verdict : verdicts) {
      if (!std::isfinite(verdict.norms.b)) require_finite(sides());
      if (verdict.error > std::max(tolerance_, accuracy.componentwise_error)) {
        failure = shortfall(transposed, runtime::acquire(sides()).span().subspan(j * n, n),
                            x.subspan((first + j) * n, n), first + j);
      }
      accuracy.componentwise_error = std::max(accuracy.componentwise_error, verdict.error);
      accuracy.strict_error = std::max(accuracy.strict_error, verdict.norms.componentwise);
      accuracy.normwise_error = std::max(accuracy.normwise_error, normwise_error(verdict.norms));
      amplified = amplified || is_dominated<T>(verdict.norms);
      ++j;
    }
  };
  if (std::ssize(b) == n && !conjugated && !arrays_.lie_on_gpu() && matrix_.system(false).factors.solves_at_once()) {
    judge(ladder_.climb_at_once(b, x, transposed, accuracy), 0, [&] { return ladder_.kept_b(); });
  } else {
    // While one block is solved, the next goes to the GPU and the one before comes back.
    TaskGroup transfers(matrix_.matrix(false).runtime);
    const auto start_block = [&](Offset first) {
      const std::span<const T> given = b.subspan(first * n, std::min(block_columns * n, std::ssize(b) - first * n));
      Data<T> sides = conjugated || b.data() == x.data() ? arrays_.copy_of(given) : arrays_.lend(given);
      if (conjugated) arrays_.conjugate(sides);
      if (const int gpu = matrix_.system(false).gpu; gpu != none) transfers.prefetch(sides, place_of(gpu));
      return sides;
    };
    Data<T> next = start_block(0);
    if (std::ssize(b) > n) require_finite(arrays_.lend(b));  // of a single column, the residual's norms will tell
    for (Offset first = 0; next; first += block_columns) {
      const bool is_last = (first + block_columns) * n >= std::ssize(b);
      const Data<T> sides = std::exchange(next, is_last ? Data<T>() : start_block(first + block_columns));
      const std::span<T> block = x.subspan(first * n, sides.size());
      const std::span<const Verdict> verdicts = ladder_.climb(sides, block, transposed, accuracy, transfers);
      const auto fails = [&](const Verdict& verdict) { return verdict.error > tolerance_; };
      if (is_last || conjugated || std::ranges::any_of(verdicts, fails)) transfers.wait();
      judge(verdicts, first, [&] { return Data<T>(sides); });
      if (conjugated) arrays_.conjugate(block);
    }
  }
  if (failure) throw Error(*failure);
  accuracy.nearly_singular = amplified && is_nearly_singular();
}

template <class T>
void CheckedSolve<T>::require_finite(const Data<T>& sides) const {
  const Offset n = matrix_.order();
  const Offset bad = arrays_.first_not_finite(sides);
  if (bad == none) return;
  throw Error(Failure::bad_input,
              fmt::format("right-hand side {} is not finite in row {}", bad / n + index_base_, bad % n + index_base_));
}

/// The solution has passed, and is not lost if better factors, which this may ask for, cannot be had.
template <class T>
bool CheckedSolve<T>::is_nearly_singular() {
  try {
    return guarded([&] { return matrix_.is_singular_to_working_precision(); });
  } catch (const Error& error) {
    if (error.failure() != Failure::out_of_memory && error.failure() != Failure::singular) throw;
    return true;
  }
}

template <class T>
Error CheckedSolve<T>::shortfall(bool transposed, std::span<const T> b, std::span<const T> x, Offset side) const {
  const std::optional<Error>& shortage = ladder_.shortage();
  if (shortage && ladder_.lacks_room_for_full_precision()) return *shortage;
  Array<T> residual(b.size());
  const ResidualNorms norms = arrays_.with_values(
      x, [&](std::span<const T> solution) { return matrix_.matrix(transposed).residual(b, solution, residual); });
  const std::string cause =
      std::isfinite(norms.componentwise)
          ? fmt::format("the backward error is {:.1e} in row {} of right-hand side {}, and the tolerance is {:.1e}",
                        norms.componentwise, Offset{norms.worst_row} + index_base_, side + index_base_, tolerance_)
          : fmt::format(
                "the solution for right-hand side {} overflows: that is too large for this matrix, or the matrix is "
                "singular to working precision",
                side + index_base_);
  return {Failure::inaccurate,
          fmt::format("the accuracy was not reached: {}{}{}", cause, shortage ? "; more was not tried, because " : "",
                      shortage ? shortage->what() : "")};
}

#define SLUICE_INSTANTIATE(T) template class CheckedSolve<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
