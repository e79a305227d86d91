// A matrix together with its factors. It sees to it that there are factors whenever the matrix allows.
#pragma once

#include <optional>

#include "api/factorer.hpp"
#include "core/subpattern.hpp"
#include "solve/probes.hpp"

namespace sluice {

/// Better factors than the usual ones. Each includes those before it.
enum class Remedy {
  nothing,
  full_precision,
  strict_if_cheap,  ///< `Recipe::strict`, unless its delays multiply the work.
  strict,
  reordered,  ///< `Recipe::reordered`.
};

template <class T>
class FactoredMatrix {
 public:
  /// Keeps references to `devices`, `team` and `options`.
  FactoredMatrix(Devices<T>& devices, distributed::Team* team, const Options& options, const Pattern& pattern,
                 std::span<const T> values);
  /// For a matrix that the ranks have analyzed without the leader. They hold their plans and their values, and
  /// it stays with them as after `factor_blocks`.
  FactoredMatrix(Devices<T>& devices, distributed::Team& team, const Options& options, spread::Outline outline);

  Index order() const { return matrix_.order(); }
  Statistics statistics() const { return factorer_ ? factorer_->statistics() : Statistics(); }
  bool is_mixed() const { return factorer_->statistics().mixed_precision; }
  /// How often the factors have been replaced by better ones.
  int replacements() const { return replacements_; }
  bool has_factors() const { return has_factors_; }
  StoredMatrix<T>& matrix(bool transposed) { return transposed ? matrix_.transposed() : matrix_; }

  void analyze(const Caution& caution = {});
  /// Takes factors that were made elsewhere, in place of an analysis and a factorization.
  void adopt(SharedSupernodes<T> factors);
  /// Lets later values follow this pattern, and returns true, if all its entries are among the matrix's.
  bool follow(const Pattern& pattern);
  /// Takes new values, and leaves them without factors.
  void take_values(std::span<const T> values);
  /// Null without an analysis.
  Factorer<T>* factorer() { return factorer_.get(); }
  void give_up_factors() {
    has_factors_ = false;
    if (factorer_) factorer_->drop_factors();
  }
  /// Takes new values. If it throws, there are no factors until it next succeeds.
  void factor(std::span<const T> values, bool reuse_pivots);
  /// The same for values that are taken in on the first GPU. Returns false, with no factors, where the host has to take
  /// them: to factor them, or to say what is wrong with them.
  bool factor_from_gpu(Data<T> values, bool reuse_pivots);

  /// Factors the present values, and leaves them to the ranks if the factors lie on several.
  void factor_and_leave();

  /// The factors, if they lie on several ranks. Each of these has its rows of the matrix.
  distributed::Distributed<T>* on_ranks() const { return factorer_ ? factorer_->on_ranks() : nullptr; }
  /// Has them take and factor new values from the callers' blocks. Returns false, with no factors, where `factor` has
  /// to take them. The leader's copy of the matrix is freed, and until `bring_home` only the constant members,
  /// `form` and `inertia` may be called.
  bool factor_blocks(bool reuse_pivots);
  void bring_home();
  bool is_confirmed() const { return findings_.confirmed; }
  /// Whether these values have had the remedies that the ladder tries for the sake of refinement's target.
  bool has_last_factors() const { return !is_mixed() && findings_.tried >= Remedy::strict_if_cheap; }
  Symmetry symmetry() const { return factorer_->symmetry(); }

  /// See `Solver`. The second needs neither factors nor an analysis.
  Form form();
  Inertia inertia();
  Inertia pivot_signs();

  /// The rest needs an order above 0, and all but `density` needs factors.
  System<T> system(bool transposed) { return factorer_->system(transposed); }
  std::vector<float> density(int cells);

  /// Replaces the factors. Returns false if these values have had that remedy, or it gives no factors. Then, and if it
  /// throws, the old factors serve on.
  bool apply(Remedy remedy);

  /// Other factors of the matrix or of its transpose, whose rows are divided by `sizes`. They keep a reference to
  /// these. Each later `attempt` also takes the next remedy. Null if there are none.
  std::unique_ptr<Factorer<T>> factor_with_row_sizes(bool transposed, std::span<const double> sizes, int attempt);

  /// Makes sure that the factors can speak for the matrix without refinement, as estimates and determinants need.
  void confirm_factors();

  /// The first call for a matrix takes a solve.
  const Probe& probe();

  /// Whether the rounding errors of good factors are as large as the distance to a singular matrix. The first call for
  /// a matrix takes three solves.
  bool is_singular_to_working_precision();

  /// Remembers that a search has found no near null space, so that no later solve pays for another.
  void note_no_near_null_space() { findings_.may_have_near_null_space = false; }
  bool may_have_near_null_space() const { return findings_.may_have_near_null_space; }

 private:
  /// What is known of the present values.
  struct Findings {
    Remedy tried = Remedy::nothing;
    bool confirmed = false;
    std::optional<Probe> probe{};
    std::optional<bool> singular{};
    std::optional<Inertia> inertia{};
    std::optional<Error> no_inertia{};  ///< Noted before the values left, so that it needs none.
    bool may_have_near_null_space = true;
  };

  /// Replaces the factors by those of `recipe`, if `factor(factorer)` returns true.
  template <class Factor>
  bool replace_factors(const Recipe& recipe, Factor factor);
  void factor_afresh(const Recipe& recipe);
  /// `values` are the present ones on the leader, or null for those in the blocks.
  bool factor_on_ranks(const T* values, bool reuse_pivots);

  Devices<T>& devices_;
  distributed::Team* team_;
  const Options& options_;
  Import import_;
  SourceHandles sources_;                 ///< Of the import.
  std::optional<Subpattern> subpattern_;  ///< What the values follow, unless that is the first pattern.
  StoredMatrix<T> matrix_;
  std::unique_ptr<Factorer<T>> factorer_;  ///< Null for the order 0.
  bool has_values_ = true;
  bool has_factors_ = false;
  int replacements_ = 0;
  Findings findings_;
};

}  // namespace sluice
