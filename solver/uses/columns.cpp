#include "uses/columns.hpp"

#include "core/loops.hpp"
#include "sluice/kernels/cpu.hpp"
#include "solve/basis.hpp"

namespace sluice {
namespace {

/// Gives a column the length 1, and returns the one that it had. One no longer than `least` becomes random.
template <class T>
double normalize(std::span<T> column, unsigned seed, double least = 0) {
  const double found = length_of<T>(column);
  const bool is_lost = !(found > least && found < HUGE_VAL);
  if (is_lost) std::ranges::copy(random_vector<T>(count(column), seed), column.begin());
  const double length = is_lost ? length_of<T>(column) : found;
  for (T& value : column) value = static_cast<T>(typename Basis<T>::Wide(value) / length);
  return is_lost ? 0 : found;
}

/// Block Gram-Schmidt, by halves. Returns the least length that a column was left with.
template <class T>
double orthonormalize_once(runtime::Runtime& rt, View<T> x, unsigned seed, double least) {
  if (x.cols == 1) return normalize(std::span(x.data, x.rows), seed, least);
  const View<T> left = x.col_range(0, x.cols / 2);
  const View<T> right = x.col_range(x.cols / 2, x.cols);
  const double of_left = orthonormalize_once(rt, left, seed, least);
  project_out<T>(rt, left, right);
  return std::min(of_left, orthonormalize_once(rt, right, seed + left.cols, least));
}

}  // namespace

template <class T>
double length_of(std::span<const T> vector) {
  double largest = 0;
  for (const T value : vector) largest = std::max<double>(largest, kernels::magnitude(value));
  double squares = 0;
  for (const T value : vector) squares += std::norm(typename Basis<T>::Wide(value) / (largest > 0 ? largest : 1));
  return largest * std::sqrt(squares);
}

template <class T>
void project_out(runtime::Runtime& rt, kernels::ConstView<T> basis, View<T> x) {
  if (basis.empty()) return;
  runtime::parallel_chunks(rt, x.cols, 48, [&](Index begin, Index end) {
    const View<T> own = x.col_range(begin, end);
    const auto conjugate_own = [&] {
      for (Index j = 0; j < own.cols && is_complex<T>; ++j) conjugate_all(std::span(own.column(j), own.rows));
    };
    Columns<T> parts{basis.cols, own.cols};
    conjugate_own();
    kernels::cpu::subtract_transposed_product<T>(basis, own, parts.view());
    conjugate_own();
    for (T& part : parts.values) part = -kernels::conjugate(part);
    kernels::cpu::subtract_product<T>(basis, parts.view(), own);
  });
}

/// A pass loses orthogonality by as much as it cancels, so the last one is one that cancels little. What is left
/// of a dependent column is rounding errors. Those may lie in the span too, and then they cancel in every pass.
template <class T>
void orthonormalize(runtime::Runtime& rt, View<T> x) {
  constexpr unsigned most_passes = 12;
  if (x.empty()) return;
  runtime::parallel_for(rt, x.cols, [&](Index j) { normalize(std::span(x.column(j), x.rows), 1000 + j); });
  for (unsigned pass = 1; pass <= most_passes; ++pass) {
    const double least = pass == 1 ? 0 : 64 * std::numeric_limits<Real<T>>::epsilon();
    if (orthonormalize_once(rt, x, 1000 + pass * x.cols, least) >= 0.9) return;
  }
}

#define SLUICE_INSTANTIATE(T)                                                   \
  template double length_of(std::span<const T>);                                \
  template void project_out(runtime::Runtime&, kernels::ConstView<T>, View<T>); \
  template void orthonormalize(runtime::Runtime&, View<T>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
