#include "uses/checked_inverse.hpp"

#include "core/loops.hpp"
#include "supernodes/selected_inverse.hpp"

namespace sluice {
namespace {

/// Nothing if the pattern has its whole diagonal already.
std::optional<SparseRows> with_diagonal(runtime::Runtime& rt, const SparseRows& pattern) {
  if (first_where(rt, pattern.order(), [&](Index i) { return pattern.find(i, i) == none; }) == none)
    return std::nullopt;
  SparseRows whole;
  whole.cols.reserve(pattern.entries() + pattern.order());
  for (Index i = 0; i < pattern.order(); ++i) {
    std::ranges::set_union(pattern.row(i), std::array{i}, std::back_inserter(whole.cols));
    whole.starts.push_back(std::ssize(whole.cols));
  }
  return whole;
}

}  // namespace

/// The rows of A's pattern are the columns of its transpose's.
template <class T>
std::optional<CheckedInverse<T>> checked_inverse(const StoredMatrix<T>& matrix, const Supernodes<T>& factors) {
  runtime::Runtime& rt = matrix.runtime;
  const SparseRows& pattern = matrix.pattern;
  const std::optional<SparseRows> widened = with_diagonal(rt, pattern);
  const SparseRows& wanted = widened ? *widened : pattern;
  CscMatrix<T> z;
  runtime::parallel_for(rt, 2, [&](Offset part) {
    if (part == 0) return z.values.resize(wanted.entries());
    z.starts.assign(wanted.starts.begin(), wanted.starts.end());
    z.rows.assign(wanted.cols.begin(), wanted.cols.end());
  });
  if (!select_inverse<T>(rt, factors, wanted, z.values)) return std::nullopt;

  const auto a = runtime::acquire(matrix.values);
  Array<double> errors(pattern.order());
  for_each_row(rt, pattern.starts, [&](Index i) {
    std::conditional_t<is_complex<T>, std::complex<double>, double> sum = -1;
    double size = 1;
    for (Offset k = pattern.starts[i], place = wanted.starts[i]; k < pattern.starts[i + 1]; ++k, ++place) {
      if (wanted.cols[place] != pattern.cols[k]) ++place;
      const auto term = kernels::times<decltype(sum)>(a[k], z.values[place]);
      sum += term;
      size += kernels::magnitude(term);
    }
    errors[i] = std::isfinite(size) ? std::abs(sum) / size : HUGE_VAL;
  });
  const auto worst = std::ranges::max_element(errors);
  return CheckedInverse<T>{std::move(z), *worst, static_cast<Index>(worst - errors.begin())};
}

#define SLUICE_INSTANTIATE(T) \
  template std::optional<CheckedInverse<T>> checked_inverse(const StoredMatrix<T>&, const Supernodes<T>&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
