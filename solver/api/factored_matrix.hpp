// A matrix together with its factors. It sees to it that there are factors whenever the matrix allows.
#pragma once

#include <optional>

#include "api/plan.hpp"
#include "core/import.hpp"
#include "core/transpose.hpp"
#include "solve/system.hpp"

namespace sluice {

template <class T>
class FactoredMatrix {
 public:
  /// Analyzes the matrix. Keeps references to `devices`, `team` and `options`.
  FactoredMatrix(Devices<T>& devices, distributed::Team* team, const Options& options, const Pattern& pattern,
                 std::span<const T> values);

  Index order() const { return import_.pattern().order(); }
  const Statistics& statistics() const { return plan_.statistics; }
  bool has_factors() const { return has_factors_; }

  /// Takes new values. If it throws, there are no factors until it next succeeds.
  void factor(std::span<const T> values, bool reuse_pivots);

  /// Replaces the factors by ones in full precision, or else by ones with a fresh matching and stricter pivoting.
  /// Returns false, and keeps them, if they are such already or stricter ones cannot be had.
  bool factor_more_strictly();

  /// Makes sure that the factors can speak for the matrix without refinement, as estimates and determinants need.
  void confirm_factors();

  /// These three need an order above 0, and the first two need factors.
  System<T> system(bool transposed);
  Determinant<T> determinant() { return plan_.factors->determinant(); }
  std::vector<float> density(int cells);

 private:
  struct Transpose {
    Transposed layout;
    StoredMatrix<T> matrix;

    Transpose(runtime::Runtime& rt, const SparseRows& rows) : layout(transpose(rt, rows)), matrix(rt, layout.pattern) {}
  };

  Plan<T> plan_again();
  void factor_with(Plan<T>& plan, double threshold, bool reuse_pivots, double added_limit = HUGE_VAL);
  bool factor_unless_overgrown(bool reuse_pivots);
  void factor_or_match(bool reuse_pivots);
  void factor_afresh();
  void factor_in_full_precision();
  void check_memory(const Forecast& forecast) const;

  Devices<T>& devices_;
  distributed::Team* team_;
  runtime::Runtime& rt_;
  const Options& options_;
  Import import_;
  StoredMatrix<T> matrix_;
  std::optional<Transpose> transpose_;  ///< Made for the first transposed solve.

  Plan<T> plan_;
  Caution caution_;
  double threshold_;
  double first_flops_ = 0;  ///< Of the first factorization that followed this plan.
  bool has_factors_ = false;
  bool tried_strictly_ = false;  ///< On the present values.
  bool confirmed_ = false;
};

}  // namespace sluice
