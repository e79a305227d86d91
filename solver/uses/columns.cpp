#include "uses/columns.hpp"

#include "core/loops.hpp"
#include "sluice/kernels/cpu.hpp"
#include "solve/basis.hpp"

namespace sluice {
namespace {

/// Block Gram-Schmidt, by halves.
template <class T>
void orthonormalize_once(runtime::Runtime& rt, View<T> x, unsigned seed) {
  if (x.cols > 1) {
    const View<T> left = x.col_range(0, x.cols / 2);
    const View<T> right = x.col_range(x.cols / 2, x.cols);
    orthonormalize_once(rt, left, seed);
    for (int pass = 0; pass < 2; ++pass) project_out<T>(rt, left, right);
    return orthonormalize_once(rt, right, seed + left.cols);
  }
  const std::span<T> column(x.data, x.rows);
  double length = length_of<T>(column);
  if (!(length > 0 && length < HUGE_VAL)) {
    std::ranges::copy(random_vector<T>(x.rows, seed), column.begin());
    length = length_of<T>(column);
  }
  for (T& value : column) value = static_cast<T>(typename Basis<T>::Wide(value) / length);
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

template <class T>
void orthonormalize(runtime::Runtime& rt, View<T> x) {
  for (unsigned pass = 0; pass < 2 && !x.empty(); ++pass) orthonormalize_once(rt, x, 1000 + pass * x.cols);
}

#define SLUICE_INSTANTIATE(T)                                                   \
  template double length_of(std::span<const T>);                                \
  template void project_out(runtime::Runtime&, kernels::ConstView<T>, View<T>); \
  template void orthonormalize(runtime::Runtime&, View<T>);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
