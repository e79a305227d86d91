// The factors in Eigen's types. Include <sluice/eigen.hpp>.
#pragma once

#include <Eigen/SparseCore>
#include <algorithm>
#include <limits>

#include "sluice/sluice.hpp"

namespace sluice {

/// A sparse matrix that also has the solves of what Eigen's `matrixL` and `matrixU` return.
template <class Scalar, class StorageIndex, unsigned Mode>
class EigenTriangle : public Eigen::SparseMatrix<Scalar, Eigen::ColMajor, StorageIndex> {
 public:
  using Sparse = Eigen::SparseMatrix<Scalar, Eigen::ColMajor, StorageIndex>;

  // NOLINTBEGIN(readability-identifier-naming): these are Eigen's names.

  const Sparse& toSparse() const { return *this; }
  Sparse& toSparse() { return *this; }

  template <class X>
  void solveInPlace(Eigen::MatrixBase<X>& x) const {
    toSparse().template triangularView<Mode>().solveInPlace(x);
  }

  // NOLINTEND(readability-identifier-naming)

  template <class B>
  typename B::PlainObject solve(const Eigen::MatrixBase<B>& b) const {
    typename B::PlainObject x = b;
    solveInPlace(x);
    return x;
  }
};

/// rows * A * cols.inverse() is lower * upper.
template <class Scalar, class StorageIndex>
struct EigenFactors {
  EigenTriangle<Scalar, StorageIndex, Eigen::Lower> lower;
  EigenTriangle<Scalar, StorageIndex, Eigen::Upper> upper;
  Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, StorageIndex> rows, cols;

  EigenFactors() = default;

  explicit EigenFactors(const Triangles<Scalar>& factors)
      : rows(std::ssize(factors.row_places)), cols(std::ssize(factors.col_places)) {
    std::ranges::copy(factors.row_places, rows.indices().data());
    std::ranges::copy(factors.col_places, cols.indices().data());
    copy(factors.lower, lower);
    if (factors.upper.rows.empty())
      upper.toSparse() = lower.toSparse().adjoint();
    else
      copy(factors.upper, upper);
  }

 private:
  static void copy(const CscMatrix<Scalar>& from, Eigen::SparseMatrix<Scalar, Eigen::ColMajor, StorageIndex>& to) {
    if (from.starts.back() > std::numeric_limits<StorageIndex>::max())
      throw Error(Failure::bad_input, "the factors have more entries than the matrix's type of index can count");
    to.resize(std::ssize(from.starts) - 1, std::ssize(from.starts) - 1);
    to.resizeNonZeros(from.starts.back());
    std::ranges::copy(from.starts, to.outerIndexPtr());
    std::ranges::copy(from.rows, to.innerIndexPtr());
    std::ranges::copy(from.values, to.valuePtr());
  }
};

}  // namespace sluice
