// Random dense matrices and the comparisons that the tests of the kernels share.
#pragma once

#include <gtest/gtest.h>

#include <limits>
#include <random>
#include <vector>

#include "sluice/kernels/front.hpp"

namespace sluice::kernels::test {

using Scalars = testing::Types<float, double, std::complex<float>, std::complex<double>>;

template <class T>
T random_scalar(std::mt19937& random) {
  const auto part = [&] { return static_cast<Real<T>>(static_cast<std::int32_t>(random()) * 0x1p-31); };
  if constexpr (is_complex<T>) {
    return {part(), part()};
  } else {
    return part();
  }
}

/// A random matrix with `gap` more numbers between its columns, which no kernel may change.
template <class T>
struct Dense {
  Index rows;
  Index cols;
  Index stride;
  std::vector<T> values;
  T nothing{};  ///< What an empty view points to, since no offset may be added to a null pointer.

  Dense(Index height, Index width, std::mt19937& random, Index gap = 3)
      : rows(height), cols(width), stride(height + gap), values(width == 0 ? 0 : stride * width - gap) {
    for (T& value : values) value = random_scalar<T>(random);
  }

  View<T> view() { return {values.empty() ? &nothing : values.data(), rows, cols, stride}; }
  T& operator()(Index i, Index j) { return values[i + j * stride]; }
};

template <class T>
struct DenseFront {
  Dense<T> panel;
  Dense<T> upper;
  Dense<T> contribution;

  DenseFront(Index pivots, Index border, std::mt19937& random)
      : panel(pivots + border, pivots, random, 0),
        upper(pivots, border, random, 0),
        contribution(border, border, random, 0) {}

  FrontView<T> view() {
    return {panel.values.data(), upper.values.data(), contribution.values.data(), upper.rows, upper.cols};
  }
};

/// Whether the two agree, gaps included, to `epsilons` times the machine epsilon.
template <class T>
testing::AssertionResult agree(const Dense<T>& found, const Dense<T>& expected, double epsilons) {
  for (std::size_t k = 0; k < found.values.size(); ++k) {
    if (magnitude(found.values[k] - expected.values[k]) <= epsilons * std::numeric_limits<Real<T>>::epsilon()) continue;
    return testing::AssertionFailure() << "at (" << k % found.stride << ", " << k / found.stride << ") of "
                                       << found.rows << " x " << found.cols << ": " << found.values[k] << " for "
                                       << expected.values[k];
  }
  return testing::AssertionSuccess();
}

}  // namespace sluice::kernels::test
