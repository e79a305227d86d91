#include "uses/apply.hpp"

#include <fmt/core.h>

namespace sluice {
namespace {

constexpr Offset columns_at_a_time = 32;

/// Plain refinement of some columns, for at most so many steps. Returns their norms.
template <class T>
std::vector<ResidualNorms> refine_briefly(const System<T>& system, std::span<T> x, double target, int most_steps,
                                          int& steps) {
  const Offset n = system.order();
  const Array<T> b(x.begin(), x.end());
  Array<T> next = b;  // the residuals, then the corrections
  Array<T> trial(n);
  std::vector<ResidualNorms> best(x.size() / n);
  std::vector<bool> open(best.size(), true);
  for (int step = 0; step <= most_steps && std::ranges::count(open, true) > 0; ++step) {
    apply_in_place<T>(system, next);
    steps = std::max(steps, step);
    for (Index j = 0; j < count(best); ++j) {
      if (!open[j]) continue;
      for (Offset i = 0; i < n; ++i) trial[i] = step == 0 ? next[j * n + i] : x[j * n + i] + next[j * n + i];
      const ResidualNorms norms =
          system.matrix.residual(std::span(b).subspan(j * n, n), trial, std::span(next).subspan(j * n, n));
      const bool is_better = step == 0 || replaces<T>(norms, best[j]);
      open[j] = is_better && norms.componentwise > target && (step == 0 || norms.componentwise < best[j].componentwise);
      if (!is_better) continue;
      best[j] = norms;
      std::ranges::copy(trial, x.begin() + j * n);
    }
  }
  return best;
}

}  // namespace

template <class T>
void apply_factors(const System<T>& system, const CallerArrays<T>& arrays, std::span<const T> b, std::span<T> x) {
  const Offset n = system.order();
  if (std::ssize(b) == n && !arrays.lie_on_gpu() && system.factors.solves_at_once()) return system.apply_inverse(b, x);
  for (Offset first = 0; first < std::ssize(b); first += columns_at_a_time * n) {
    const Offset size = std::min(columns_at_a_time * n, std::ssize(b) - first);
    const Data<T> found = system.devices.create(size);
    TaskGroup group(system.runtime());
    system.factors.solve(group, arrays.lend(b.subspan(first, size)), found, size / n, system.transposed);
    group.wait();
    arrays.fill(x.subspan(first, size), found, 0, system.gpu);
  }
}

void validate(const SolveOptions& settings) {
  if (!(settings.tolerance.value_or(0.5) > 0 && settings.tolerance.value_or(0.5) < 1))
    throw Error(Failure::bad_input, "the tolerance must be between 0 and 1");
  if (settings.most_steps.value_or(0) < 0) throw Error(Failure::bad_input, "the limit on the steps cannot be negative");
}

template <class T>
void require_finite_sides(std::span<const T> b, Index order, int index_base) {
  const auto is_finite = [](T value) { return std::isfinite(std::real(value)) && std::isfinite(std::imag(value)); };
  const Offset bad = std::ranges::find_if_not(b, is_finite) - b.begin();
  if (bad == std::ssize(b)) return;
  throw Error(Failure::bad_input, fmt::format("right-hand side {} is not finite in row {}", bad / order + index_base,
                                              bad % order + index_base));
}

void add_column(Accuracy& accuracy, const ResidualNorms& norms, double error) {
  accuracy.componentwise_error = std::max(accuracy.componentwise_error, error);
  accuracy.strict_error = std::max(accuracy.strict_error, norms.componentwise);
  if (norms.residual == 0) return;
  const double normwise = std::isfinite(error) ? norms.residual / (norms.matrix * norms.x + norms.b) : HUGE_VAL;
  accuracy.normwise_error = std::max(accuracy.normwise_error, normwise);
}

Error missed_tolerance(const ResidualNorms& norms, Offset side, double tolerance, int index_base,
                       const std::string& more) {
  return {Failure::inaccurate,
          fmt::format("the accuracy was not reached: the backward error is {:.1e} in row {} of right-hand side {}, and "
                      "the tolerance is {:.1e}{}",
                      norms.componentwise, Offset{norms.worst_row} + index_base, side + index_base, tolerance, more)};
}

template <class T>
void solve_in_place(FactoredMatrix<T>& matrix, Options options, const SolveOptions& settings, std::span<T> x,
                    Accuracy& accuracy) {
  const bool transposed = settings.operation != Operation::plain;
  const System<T> system = matrix.system(transposed);
  options.arrays_on_gpu = false;
  if (settings.tolerance) options.tolerance = settings.tolerance;
  if (!settings.most_steps) {
    const CallerArrays<T> arrays(system.devices, options);
    CheckedSolve<T> checked(matrix, arrays, options);
    if (settings.tolerance) checked.aim_at_tolerance();
    return checked.solve(x, x, transposed ? Operation::transpose : Operation::plain, accuracy);
  }
  const Offset n = matrix.order();
  require_finite_sides<T>(x, matrix.order(), options.index_base);
  const double tolerance = options.tolerance.value_or(default_tolerance<T>);
  const double target = settings.tolerance.value_or(std::min(tolerance, refinement_target<T>));
  std::optional<Error> failure;
  for (Offset side = 0; side * n < std::ssize(x);) {
    const std::span<T> block = x.subspan(side * n, std::min(columns_at_a_time * n, std::ssize(x) - side * n));
    for (const ResidualNorms& norms :
         refine_briefly(system, block, target, *settings.most_steps, accuracy.refinement_steps)) {
      if (norms.componentwise > std::max(tolerance, accuracy.componentwise_error)) {
        failure = missed_tolerance(norms, side, tolerance, options.index_base,
                                   fmt::format("; the limit on the steps is {}", *settings.most_steps));
      }
      add_column(accuracy, norms, norms.componentwise);
      accuracy.nearly_singular = accuracy.nearly_singular || is_dominated<T>(norms);
      ++side;
    }
  }
  accuracy.nearly_singular =
      accuracy.nearly_singular && !failure && !refinement_contracts(matrix.system(false), matrix.factorer()->scaling());
  if (failure) throw Error(*failure);
}

#define SLUICE_INSTANTIATE(T)                                                                              \
  template void apply_factors(const System<T>&, const CallerArrays<T>&, std::span<const T>, std::span<T>); \
  template void require_finite_sides(std::span<const T>, Index, int);                                      \
  template void solve_in_place(FactoredMatrix<T>&, Options, const SolveOptions&, std::span<T>, Accuracy&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
