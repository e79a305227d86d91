#include "factor/determinant.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

namespace sluice {

bool differ_oddly(std::span<const Index> first, std::span<const Index> second) {
  if (std::ranges::equal(first, second)) return false;
  std::vector<Index> partner(first.size());
  for (Index k = 0; k < count(first); ++k) partner[first[k]] = second[k];
  bool odd = false;
  for (Index i = 0; i < count(partner); ++i) {
    for (; partner[i] != i; odd = !odd) std::swap(partner[i], partner[partner[i]]);
  }
  return odd;
}

template <class T>
Determinant<T> determinant_of(std::span<const T> pivots, std::span<const Index> row_order,
                              std::span<const Index> col_order, const Scaling& scaling) {
  using Wide = std::conditional_t<is_complex<T>, std::complex<double>, double>;
  Offset exponent = -std::accumulate(scaling.rows.begin(), scaling.rows.end(), Offset{0}) -
                    std::accumulate(scaling.cols.begin(), scaling.cols.end(), Offset{0});
  Wide mantissa = differ_oddly(row_order, col_order) ? -1 : 1;
  const auto normalize = [&](Wide x) {
    const double size = kernels::magnitude(x);
    if (size > 1e-100 && size < 1e100) return x;
    const int shift = std::ilogb(size);
    exponent += shift;
    return x / std::ldexp(1.0, shift);
  };
  for (const T pivot : pivots) mantissa = normalize(mantissa * normalize(pivot));
  const double modulus = std::abs(mantissa);
  return {static_cast<T>(mantissa / modulus), std::log(modulus) + static_cast<double>(exponent) * std::numbers::ln2};
}

#define SLUICE_INSTANTIATE(T)                                                                                \
  template Determinant<T> determinant_of(std::span<const T>, std::span<const Index>, std::span<const Index>, \
                                         const Scaling&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
