#pragma once

#include <memory>

#include "named.hpp"
#include "sluice/batch.hpp"
#include "sluice/schur.hpp"

namespace sluice::bindings {

enum class Scalar { real32, real64, complex64, complex128 };

/// An array of whatever scalar the solver was made for.
template <class Void>
struct Scalars {
  Void* data;
  std::size_t size;
};

/// Numbers that a solver has returned.
struct OwnedScalars {
  std::shared_ptr<void> owner;
  void* data = nullptr;
  std::size_t size = 0;
  std::size_t bytes = 0;
};

/// A `CscMatrix` of any scalar.
struct UntypedMatrix {
  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> rows;
  OwnedScalars values;
};

/// `Triangles` of any scalar.
struct UntypedTriangles {
  UntypedMatrix lower;
  UntypedMatrix upper;
  std::vector<std::int32_t> row_places;
  std::vector<std::int32_t> col_places;
};

/// A `Solver` whose scalar type is chosen at run time.
class UntypedSolver {
 public:
  static std::unique_ptr<UntypedSolver> make(Scalar scalar, const Options& options);
  /// A `DistributedSolver`, on the communicator with this Fortran handle. The pattern of `analyze` is in CSR, and has
  /// the whole order but only the rank's rows. What that class cannot do is refused.
  static std::unique_ptr<UntypedSolver> make(Scalar scalar, const Options& options, int communicator);
  virtual ~UntypedSolver() = default;

  virtual void analyze(const Pattern& pattern, Scalars<const void> values) = 0;
  virtual void factor(Scalars<const void> values) = 0;
  virtual void refactor(Scalars<const void> values) = 0;
  virtual Accuracy solve(Scalars<const void> b, Scalars<void> x, const SolveOptions& options) = 0;
  virtual double condition_estimate() = 0;
  virtual double solution_condition(Scalars<const void> b, Scalars<const void> x, Operation operation) = 0;
  virtual double forward_error_bound(Scalars<const void> b, Scalars<const void> x) = 0;
  virtual Determinant<std::complex<double>> determinant() = 0;
  virtual Form form() = 0;
  virtual Inertia inertia() = 0;
  virtual Figures figures() const = 0;

  virtual bool refactor(const Pattern& pattern, Scalars<const void> values) = 0;
  virtual void apply(Scalars<const void> b, Scalars<void> x, const SolveOptions& options) = 0;
  virtual Accuracy solve_rows(Indices starts, Indices rows, Scalars<const void> values, Indices wanted, Scalars<void> x,
                              const SolveOptions& options) = 0;
  virtual void solve_half(Scalars<const void> b, Scalars<void> x, Operation operation) = 0;
  virtual UntypedTriangles triangles() = 0;
  virtual UntypedTriangles cholesky() = 0;
  virtual UntypedMatrix selected_inverse() = 0;
  virtual std::int64_t rank() = 0;
  virtual OwnedScalars null_space(Operation operation) = 0;
  virtual void save(const std::string& path) = 0;
  virtual void save(const ByteSink& sink) = 0;
  virtual void load(const std::string& path) = 0;
  virtual void load(std::span<const std::byte> bytes) = 0;
  virtual const Statistics& statistics() const = 0;
};

/// The same for `Schur`.
class UntypedSchur {
 public:
  static std::unique_ptr<UntypedSchur> make(Scalar scalar, const Options& options);
  virtual ~UntypedSchur() = default;

  virtual void analyze(const Pattern& pattern, Scalars<const void> values, Indices keep) = 0;
  virtual void factor(Scalars<const void> values) = 0;
  /// `to` has room for all of it.
  virtual void copy_matrix(void* to) const = 0;
  virtual Accuracy condense(Scalars<const void> b, Scalars<void> g) = 0;
  virtual Accuracy expand(Scalars<const void> b, Scalars<const void> kept_x, Scalars<void> x) = 0;
  virtual Figures figures() const = 0;
};

/// The same for `BatchSolver`.
class UntypedBatch {
 public:
  static std::unique_ptr<UntypedBatch> make(Scalar scalar, const Options& options);
  virtual ~UntypedBatch() = default;

  virtual void analyze(const Pattern& pattern) = 0;
  virtual std::int64_t factor(Scalars<const void> values) = 0;
  virtual std::int64_t solve(Scalars<const void> b, Scalars<void> x, Operation operation) = 0;
  virtual std::span<const Outcome> outcomes() const = 0;
  virtual Figures figures() const = 0;
};

}  // namespace sluice::bindings
