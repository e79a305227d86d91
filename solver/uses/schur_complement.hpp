#pragma once

#include "uses/border.hpp"
#include "uses/columns.hpp"
#include "uses/inner_solver.hpp"

namespace sluice {

/// The work behind `Schur`, for one pattern and one choice of kept unknowns. Its members are those of that class.
template <class T>
class SchurComplement {
 public:
  /// Analyzes. Keeps references to `devices` and `team`.
  SchurComplement(Devices<T>& devices, distributed::Team* team, const Options& options, const Pattern& pattern,
                  std::span<const T> values, Indices keep);

  void factor(std::span<const T> values, Accuracy& accuracy);
  std::span<const T> matrix() const;
  void condense(std::span<const T> b, std::span<T> g, Accuracy& accuracy);
  void expand(std::span<const T> b, std::span<const T> kept_x, std::span<T> x, Accuracy& accuracy);
  Statistics statistics() const { return interior_->matrix.statistics(); }

 private:
  /// Splits the values, and returns those of the interior. It is analyzed afresh if their symmetry has changed.
  Array<T> take_values(std::span<const T> values);
  void read_complement();
  /// The backward error of S on a random vector. Throws if the interior is singular to working precision.
  double check_complement();
  /// Returns the number of columns of b, of which `other` must have the kept rows.
  Index columns_of(std::span<const T> b, std::size_t other) const;
  void clear_kept(Columns<T>& vectors) const;

  Devices<T>& devices_;
  distributed::Team* team_;
  const Options options_;
  Import import_;
  StoredMatrix<T> whole_;
  Border border_;
  Array<Index> kept_number_;  ///< For each unknown, its row of S, or `none`.
  SparseRows interior_pattern_;
  std::unique_ptr<InnerSolver<T>> interior_;
  Array<T> complement_;
  bool is_factored_ = false;
};

}  // namespace sluice
