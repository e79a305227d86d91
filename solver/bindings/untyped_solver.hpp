#pragma once

#include <memory>

#include "named.hpp"
#include "sluice/sluice.hpp"

namespace sluice::bindings {

enum class Scalar { real32, real64, complex64, complex128 };

/// An array of whatever scalar the solver was made for.
template <class Void>
struct Scalars {
  Void* data;
  std::size_t size;
};

/// A `Solver` whose scalar type is chosen at run time.
class UntypedSolver {
 public:
  static std::unique_ptr<UntypedSolver> make(Scalar scalar, const Options& options);
  virtual ~UntypedSolver() = default;

  virtual void analyze(const Pattern& pattern, Scalars<const void> values) = 0;
  virtual void factor(Scalars<const void> values) = 0;
  virtual void refactor(Scalars<const void> values) = 0;
  virtual Accuracy solve(Scalars<const void> b, Scalars<void> x, Operation operation) = 0;
  virtual double condition_estimate() = 0;
  virtual double solution_condition(Scalars<const void> b, Scalars<const void> x, Operation operation) = 0;
  virtual double forward_error_bound(Scalars<const void> b, Scalars<const void> x) = 0;
  virtual Determinant<std::complex<double>> determinant() = 0;
  virtual Form form() = 0;
  virtual Inertia inertia() = 0;
  virtual Figures figures() const = 0;
};

}  // namespace sluice::bindings
