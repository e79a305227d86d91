// The factors of the KKT matrices that an interior-point method meets, one after another.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "sluice/sluice.hpp"

namespace sluice::ipopt {

/// The pattern of one triangle, by columns, with indices that count from `base`.
struct Triangle {
  int order;
  const int* starts;
  const int* rows;
  int base;
};

/// What the caller may change between two factorizations.
struct Settings {
  Ordering ordering = Ordering::automatic;
  double pivot_threshold = 0;

  bool operator==(const Settings&) const = default;
};

/// Failures are thrown as `sluice::Error`.
class KktFactors {
 public:
  /// Analyzes first if the pattern or the settings are new.
  void factor(const Triangle& triangle, const double* values, const Settings& settings);

  /// Applies the factors in place, to columns that lie `stride` apart. The caller refines and checks the solutions.
  void solve(double* x, int columns, int stride);

  /// These two need factors.
  int negative_eigenvalues() const { return negative_eigenvalues_.value(); }
  const Statistics& statistics() const { return solver_.value().statistics(); }

 private:
  bool has_pattern(const Triangle& triangle) const;
  void take_pattern(const Triangle& triangle);
  int least_negative_eigenvalues(std::span<const double> values) const;

  Settings settings_;
  std::optional<Solver<double>> solver_;
  std::vector<int> starts_;  ///< From 0, like `rows_`.
  std::vector<int> rows_;
  bool analyzed_ = false;
  std::optional<int> negative_eigenvalues_;  ///< There while the factors are.
};

}  // namespace sluice::ipopt
