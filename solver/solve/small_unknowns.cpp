// Unknowns that are tiny or zero beside the others. The factors leave noise in their place, and a row that holds
// nothing but noise has a backward error near 1.
#include <algorithm>

#include "sluice/kernels/entry.hpp"
#include "solve/rescue.hpp"

namespace sluice {
namespace {

using kernels::modulus;

/// Zeroes the unknowns of the rows in `doomed`, and then those of each row that this makes fail. Returns false if one
/// of these rows has a right-hand side, so that zeros cannot satisfy it.
template <class T>
bool zero_unknowns(StoredMatrix<T>& matrix, std::span<const T> b, const Array<double>& sizes, double target,
                   std::vector<Index> doomed, std::span<T> x) {
  const StoredMatrix<T>& columns = matrix.transposed();
  const auto by_rows = runtime::acquire(matrix.values);
  const auto by_columns = runtime::acquire(columns.values);
  std::vector<bool> is_doomed(x.size(), false);
  for (const Index i : doomed) is_doomed[i] = true;
  for (std::size_t next = 0; next < doomed.size(); ++next) {
    const Index i = doomed[next];
    if (b[i] != T{}) return false;
    for (Offset e = matrix.pattern.starts[i]; e < matrix.pattern.starts[i + 1]; ++e) {
      const Index j = matrix.pattern.cols[e];
      if (by_rows[e] == T{} || x[j] == T{}) continue;
      const double lost = modulus(std::exchange(x[j], T{}));
      for (Offset c = columns.pattern.starts[j]; c < columns.pattern.starts[j + 1]; ++c) {
        const Index k = columns.pattern.cols[c];
        if (is_doomed[k] || modulus(by_columns[c]) * lost <= target / 4 * sizes[k]) continue;
        is_doomed[k] = true;
        doomed.push_back(k);
      }
    }
  }
  return true;
}

/// Adds to x the correction for a residual whose largest modulus is `largest`. The residual is scaled up for the solve,
/// in which it might underflow.
template <class T>
void add_correction(const HostSystem<T>& system, std::span<T> r, double largest, double matrix_norm, std::span<T> x) {
  const int shift = std::clamp(std::ilogb(std::min(matrix_norm, 1e308)) / 2 - std::ilogb(largest), 0, 2000);
  for (T& entry : r) entry = kernels::scaled(entry, shift);
  Array<T> correction(x.size());
  system.apply_inverse(r, correction);
  for (Index i = 0; i < count(x); ++i) x[i] += kernels::scaled(correction[i], -shift);
}

}  // namespace

template <class T>
int refine_failing_rows(const HostSystem<T>& system, BestSolution<T>& best, double target, int most_steps) {
  HostMatrix<T>& matrix = system.host_matrix();
  Array<T> x = best.x;
  Array<T> r(x.size());
  Array<T> scratch(x.size());
  double last_error = HUGE_VAL;
  double last_residual = HUGE_VAL;
  for (int steps = 0;; ++steps) {
    const ResidualNorms norms = best.offer(matrix, x, r);
    if (norms.componentwise <= target || !std::isfinite(norms.componentwise)) return steps;

    const Array<double> sizes = matrix.row_sizes(best.b, x);
    std::vector<Index> failing;
    double residual = 0;
    for (Index i = 0; i < count(x); ++i) {
      if (modulus(r[i]) <= target / 2 * sizes[i]) r[i] = T{};
      if (modulus(r[i]) > target * sizes[i]) failing.push_back(i);
      residual = std::max(residual, modulus(r[i]));
    }
    residual = matrix.largest(residual);
    const auto is_homogeneous = [&](Index i) { return best.b[i] == T{}; };
    if (matrix.whole() != nullptr && 1 < half_the_digits<T> * norms.componentwise &&
        std::ranges::all_of(failing, is_homogeneous)) {
      Array<T> zeroed = x;
      if (zero_unknowns<T>(*matrix.whole(), best.b, sizes, target, std::move(failing), zeroed))
        best.offer(matrix, zeroed, scratch);
      if (best.norms.componentwise <= target) return steps;
    }
    // While a row holds noise its error stays near 1, and only the residual shows the progress.
    const bool gains = residual < last_residual / 2 || norms.componentwise < last_error / 2;
    if (!gains || residual == 0 || steps == most_steps) return steps;
    std::tie(last_error, last_residual) = std::pair(norms.componentwise, residual);
    add_correction<T>(system, r, residual, norms.matrix, x);
  }
}

template <class T>
double relaxed_error(const StoredMatrix<T>& matrix, const BestSolution<T>& best, double tolerance) {
  if (!std::isfinite(best.norms.componentwise)) return HUGE_VAL;
  const SparseRows& pattern = matrix.pattern;
  Array<T> r(best.x.size());
  matrix.residual(best.b, best.x, r);
  const Array<double> sizes = matrix.row_sizes(best.b, best.x);
  const auto values = runtime::acquire(matrix.values);
  const auto passes = [&](Index i) { return modulus(r[i]) <= tolerance * sizes[i]; };

  Array<double> leeway(r.size(), HUGE_VAL);  // how large each unknown could be without dominating a row that passes
  for (Index i = 0; i < count(r); ++i) {
    for (Offset e = pattern.starts[i]; e < pattern.starts[i + 1] && passes(i); ++e) {
      leeway[pattern.cols[e]] = std::min(leeway[pattern.cols[e]], sizes[i] / modulus(values[e]));
    }
  }
  double error = 0;
  for (Index i = 0; i < count(r); ++i) {
    double size = sizes[i];
    for (Offset e = pattern.starts[i]; e < pattern.starts[i + 1] && !passes(i) && best.b[i] == T{}; ++e) {
      const double term = modulus(values[e]) * leeway[pattern.cols[e]];
      if (std::isfinite(term)) size += term;
    }
    error = std::max(error, modulus(r[i]) / size);
  }
  return error;
}

#define SLUICE_INSTANTIATE(T)                                                            \
  template int refine_failing_rows(const HostSystem<T>&, BestSolution<T>&, double, int); \
  template double relaxed_error(const StoredMatrix<T>&, const BestSolution<T>&, double);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
