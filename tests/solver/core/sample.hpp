// Matrices for the tests of the analysis.
#pragma once

#include <random>
#include <string>

#include "core/sparse.hpp"
#include "sluice/error.hpp"
#include "sluice/matrices/generate.hpp"

namespace sluice::sample {

struct Matrix {
  SparseRows pattern;
  std::vector<double> values;

  explicit Matrix(const io::Triplets& triplets) {
    io::Csr csr = io::to_csr(triplets);
    pattern = {{csr.starts.begin(), csr.starts.end()}, {csr.col.begin(), csr.col.end()}};
    values = std::move(csr.values);
  }

  Index order() const { return pattern.order(); }
  SparseView<double> view() const { return {pattern, values}; }
  double at(Index i, Index j) const { return pattern.find(i, j) == none ? 0 : values[pattern.find(i, j)]; }
};

inline io::Triplets zero(Index order) {
  io::Triplets triplets;
  triplets.rows = triplets.cols = order;
  return triplets;
}

inline Matrix model(const std::string& name) { return Matrix(matrices::generate(name)); }

inline Matrix dense(const std::vector<std::vector<double>>& rows) {
  io::Triplets triplets = zero(count(rows));
  for (Index i = 0; i < count(rows); ++i) {
    for (Index j = 0; j < count(rows); ++j) triplets.add(i, j, rows[i][j]);
  }
  return Matrix(triplets);
}

/// A random permutation, so that the structural rank is full, and `extra` more entries, all of very different sizes.
inline Matrix scattered(Index order, Index extra, bool symmetric, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Index> cols(order);
  for (Index i = 0; i < order; ++i) {
    cols[i] = i;
    std::swap(cols[i], cols[random() % (i + 1)]);
  }
  io::Triplets triplets = zero(order);
  for (Index k = 0; order > 0 && k < order + extra; ++k) {
    const Index i = k < order ? k : static_cast<Index>(random() % order);
    const Index j = k < order ? cols[k] : static_cast<Index>(random() % order);
    const double value = std::exp2(static_cast<double>(random() % 2000) / 100 - 10);
    triplets.add(i, j, value);
    if (symmetric) triplets.add(j, i, value);
  }
  return Matrix(triplets);
}

/// The message of the error that `action` throws, if it is of this kind.
template <class Action>
std::string refusal(Failure failure, Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.failure() == failure ? error.what() : "another kind of failure";
  }
  return "no error";
}

}  // namespace sluice::sample
