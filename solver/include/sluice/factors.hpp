// The arguments and results of what `Solver` does with factors besides one checked solve.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sluice/pattern.hpp"

namespace sluice {

/// Which system a solve is for: A x = b, transpose(A) x = b, or the conjugate transpose.
enum class Operation { plain, transpose, adjoint };

/// The settings of one solve.
struct SolveOptions {
  Operation operation = Operation::plain;
  /// The backward error that counts as solved, and at which refinement stops. Left out: the solver's own rules.
  std::optional<double> tolerance{};
  /// The most steps of refinement. With a limit, nothing else is tried, so the factors stay as they are.
  std::optional<int> most_steps{};
  /// The leading dimensions: the distance from one column to the next. 0 stands for the order of the matrix.
  std::int64_t b_stride = 0;
  std::int64_t x_stride = 0;  ///< The same for x. What lies between its columns is left alone.
};

/// The caller's sparse columns, counted from 0. Rows may come in any order, and duplicates are summed.
template <class T>
struct SparseColumns {
  Indices starts;             ///< One more than there are columns.
  Indices rows;               ///< The row of each entry.
  std::span<const T> values;  ///< The value of each entry.
};

/// A square matrix in compressed columns, counted from 0. The rows of each column ascend.
template <class T>
struct CscMatrix {
  std::vector<std::int64_t> starts = {0};  ///< One more than there are columns.
  std::vector<std::int32_t> rows;          ///< The row of each entry.
  std::vector<T> values;                   ///< The value of each entry.
};

/// Triangular factors of the caller's own matrix, without any scaling: A(i, j) is entry (row_places[i], col_places[j])
/// of their product. The places are SciPy's `perm_r` and `perm_c`.
template <class T>
struct Triangles {
  CscMatrix<T> lower;                    ///< L, with its diagonal.
  CscMatrix<T> upper;                    ///< U. Cholesky's factors leave it empty: it is the adjoint of L.
  std::vector<std::int32_t> row_places;  ///< For each row of A.
  std::vector<std::int32_t> col_places;  ///< For each column of A.
};

/// Takes the bytes of stored factors, piece after piece.
using ByteSink = std::function<void(std::span<const std::byte>)>;

/// What the head of stored factors says of their matrix.
struct StoredMatrixType {
  std::int64_t order = 0;  ///< The number of rows.
  bool complex = false;    ///< Whether the numbers are complex.
  bool single = false;     ///< Whether they have single precision.
};

/// Tells which `Solver<T>` can load a file. Throws `Failure::bad_input` if it does not begin like stored factors.
StoredMatrixType stored_matrix_type(const std::string& path);
/// The same for bytes in memory.
StoredMatrixType stored_matrix_type(std::span<const std::byte> bytes);

}  // namespace sluice
