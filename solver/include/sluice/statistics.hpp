#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sluice {

/// What the analysis expects of a factorization in which no pivot is delayed.
struct Forecast {
  std::int64_t factor_entries = 0;
  double factor_flops = 0;  ///< In the matrix's own arithmetic.
  std::int64_t peak_host_bytes = 0;
  std::int64_t peak_device_bytes = 0;
  double factor_seconds = 0;  ///< A prediction from a cost model, good to a small factor.
};

struct TimedStep {
  std::string name;
  double seconds = 0;
};

/// What the last analysis and the last factorization did.
struct Statistics {
  std::int64_t order = 0;
  std::int64_t entries = 0;  ///< After duplicates are summed.
  std::string method;        ///< "multifrontal" or "column"; of a reducible matrix, for the part with most flops.
  std::string ordering;
  bool matched = false;          ///< Whether a weak diagonal called for a matching.
  bool mixed_precision = false;  ///< Whether the factors have less precision than the matrix.
  int threads = 0;
  int gpus = 0;  ///< Those that the factorization uses.
  std::vector<TimedStep> analysis_steps;
  Forecast forecast;

  std::int64_t factor_entries = 0;
  double factor_flops = 0;
  double gpu_flop_share = 0;
  std::int64_t delayed_pivots = 0;  ///< A pivot counts each time that it moves to a parent.
  bool symmetric = false;           ///< Whether the factors are L and D, and not L and U. `Solver::form` tells more.

  /// For people: why a GPU that the work is large enough for goes unused, or how it could be used better. Mostly empty.
  std::string gpu_note;
};

/// How well a solve did, against the original matrix. With several right-hand sides: the worst of them.
struct Accuracy {
  double componentwise_error = 0;  ///< max |b - Ax| / (|A||x| + |b|), which the tolerance applies to.
  double normwise_error = 0;       ///< ||b - Ax|| / (||A|| ||x|| + ||b||) in the maximum norm.
  int refinement_steps = 0;
  int gmres_steps = 0;
  int refactorizations = 0;  ///< Stricter factorizations that this solve had to ask for.
  /// The same as `componentwise_error`, unless that had to be relaxed in rows that hold only noise in place of zeros.
  double strict_error = 0;
  /// The matrix is singular to working precision, and x is huge beside b. The residual is small, but the system may
  /// have no solution, and x no correct digit.
  bool nearly_singular = false;
};

/// How many eigenvalues of a real symmetric or Hermitian matrix have each sign.
struct Inertia {
  std::int64_t positive = 0;
  std::int64_t negative = 0;
  std::int64_t zero = 0;  ///< Those that rounding errors hide, after scaling.

  bool operator==(const Inertia&) const = default;
};

/// The determinant is phase * exp(log_magnitude).
template <class T>
struct Determinant {
  T phase = 1;  ///< 1 or -1, or a complex number of modulus 1.
  double log_magnitude = 0;
};

}  // namespace sluice
