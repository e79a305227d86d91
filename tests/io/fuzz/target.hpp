// What every fuzz target asks of a parser: a `ReadError`, or a sound matrix.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "sluice/io/read.hpp"

namespace sluice::io::fuzz {

/// Each target defines this.
void parse(std::string_view bytes);

inline void require(bool condition) {
  if (!condition) std::abort();
}

inline void check(const Triplets& matrix) {
  require(std::ssize(matrix.row) == matrix.entries() && std::ssize(matrix.col) == matrix.entries());
  for (const Index i : matrix.row) require(i >= 0 && i < matrix.rows);
  for (const Index j : matrix.col) require(j >= 0 && j < matrix.cols);
  for (const double value : matrix.values) require(std::isfinite(value));
  if (matrix.rows < 10'000) require(to_csr(matrix).entries() <= matrix.entries());
}

inline void check(const MatrixFile& file) {
  check(file.matrix);
  if (file.right_hand_sides) check(file.right_hand_sides->matrix);
}

}  // namespace sluice::io::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    sluice::io::fuzz::parse({data, size});
  } catch (const sluice::io::ReadError& refusal) {
    sluice::io::fuzz::require(std::string_view(refusal.what()).starts_with("input"));
  }
  return 0;
}
