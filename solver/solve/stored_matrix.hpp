// The caller's own matrix, unscaled and unpermuted. It judges every solution.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/symmetry.hpp"
#include "core/transpose.hpp"
#include "ordering/symmetric_scaling.hpp"
#include "solve/gpu_values.hpp"
#include "solve/host_system.hpp"

namespace sluice {

/// A matrix M by rows, with the handles through which tasks use it. Its functions work on vectors in host memory.
template <class T>
class StoredMatrix final : public HostMatrix<T> {
 public:
  /// Keeps a reference to `rows`. It has no values yet, and is released if they lack their columns.
  StoredMatrix(runtime::Runtime& rt, const SparseRows& rows);
  ~StoredMatrix();

  Index order() const { return pattern.order(); }

  /// For the caller to fill in.
  runtime::Acquired<T> new_values();
  /// Has new values written to pinned memory from now on, from which a GPU takes them soonest. The present ones are
  /// lost.
  void pin_values();
  /// Takes new values on the first GPU, and returns whether they are finite. The transpose, the test of symmetry and
  /// the signs of the diagonal are then found there too.
  bool gather_on_gpu(Devices<T>& devices, const SourceHandles& sources, const Data<T>& given);
  /// Frees all that grows with the entries, so that the pattern's owner may free its columns. Until `restore` has been
  /// called with these back in place, only the order is known, and `values` is an empty handle.
  void release();
  void restore();
  /// The transpose, which is made when it is first needed.
  StoredMatrix& transposed();

  /// Whether the present values are from `gather_on_gpu`.
  bool is_on_gpu() const { return gpu_devices_ != nullptr; }
  /// Whether the present values have this symmetry; see `SymmetryTest`.
  bool has(Symmetry symmetry) { return misfit(symmetry) == none; }
  /// Finds that out in a task, so that `has` knows it once the group has ended.
  void test_symmetry(Symmetry symmetry, runtime::TaskGroup& group);
  /// Whether they have it after scaling too, where a column of huge entries hides nothing.
  bool has_when_scaled(Symmetry symmetry);
  /// Throws `Failure::bad_input` unless they have it, also after scaling. The message says what it is needed for, and
  /// names an entry.
  void require(Symmetry symmetry, const char* purpose, int index_base);
  DiagonalSigns diagonal_signs(const Scaling& scaling);

  Elements row_elements() const override { return {order(), order()}; }
  Elements col_elements() const override { return row_elements(); }
  Index row_length(Index i) const override { return count(pattern.row(i)); }
  ResidualNorms residual(std::span<const T> b, std::span<const T> x, std::span<T> r,
                         const T* last_x = nullptr) const override;
  Array<double> row_sizes(std::span<const T> b, std::span<const T> x) const override;
  Array<double> row_sums() const override;
  StoredMatrix* whole() override { return this; }

  runtime::Runtime& runtime;
  const SparseRows& pattern;
  const runtime::Data<const Offset> starts;
  runtime::Data<const Index> cols;
  runtime::Data<T> values;

 private:
  struct Transpose;

  void forget_values();
  kernels::MatrixRows<T> rows_in(const TaskContext& c) const { return {order(), c[starts], c[cols], c[values]}; }
  bool has_on_gpu(Symmetry symmetry) const;
  Offset misfit(Symmetry symmetry);
  Offset scaled_misfit(Symmetry symmetry);
  std::optional<Offset>& known_misfit(Symmetry symmetry) {
    return misfits_[is_complex<T> && symmetry == Symmetry::hermitian ? 1 : 0];
  }

  Devices<T>* gpu_devices_ = nullptr;  ///< Set while the values are from `gather_on_gpu`.
  const T* host_values_ = nullptr;     ///< Set while they are from `new_values`, and so stay where they are.
  bool is_pinned_ = false;
  Array<Offset> diagonal_;  ///< The place of each of its entries, once their signs have been asked for.
  std::optional<SymmetryTest> symmetry_test_;
  Scaling test_scaling_;              ///< Of the last values that needed one for `scaled_misfit`.
  std::optional<Offset> misfits_[2];  ///< Of the present values, as a symmetric and as a Hermitian matrix.
  std::unique_ptr<Transpose> transpose_;
  StoredMatrix* original_ = nullptr;  ///< The matrix whose transpose this one is, if any.
};

}  // namespace sluice
