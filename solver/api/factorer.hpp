// One way to factor a matrix, which adapts when the values defeat it.
#pragma once

#include "api/plan.hpp"
#include "sluice/error.hpp"
#include "solve/system.hpp"

namespace sluice {

/// What a factorization is asked to do differently from one try to the next.
struct Recipe {
  double threshold;
  Ordering ordering;
  Caution caution{};
  Form form = Form::lu;
  bool repeated = false;  ///< So many factorizations have been asked for that no start of a GPU is too dear.

  /// In full precision and with a fresh matching. Unless the caller has chosen the form, it is LU.
  Recipe careful() const;
  /// Careful, with nearly partial pivoting and a random order within each front.
  Recipe strict() const;
  /// Strict, by fronts, and with another ordering than the one named, unless the caller has fixed the order.
  Recipe reordered(std::string_view used) const;
};

template <class T>
class Factorer {
 public:
  /// Analyzes the matrix, whose order must be above 0. Keeps references to all but the recipe.
  Factorer(Devices<T>& devices, distributed::Team* team, const Options& options, StoredMatrix<T>& matrix,
           const Recipe& recipe);
  /// Starts from factors that were loaded, or from a plan that the ranks have made. Any later plan follows the recipe.
  Factorer(Devices<T>& devices, distributed::Team* team, const Options& options, StoredMatrix<T>& matrix,
           const Recipe& recipe, Plan<T> first)
      : devices_(devices),
        team_(team),
        options_(options),
        matrix_(matrix),
        recipe_(recipe),
        plan_(std::move(first)),
        first_flops_(statistics().forecast.factor_flops) {}

  const Recipe& recipe() const { return recipe_; }
  const Statistics& statistics() const { return plan_.statistics; }
  const Scaling& scaling() const { return plan_.scaling; }
  /// What the factors assume of the matrix.
  Symmetry symmetry() const { return plan_.symmetry; }

  /// Throws `Failure::out_of_memory` if the forecast is above the limit.
  void check_memory() const;

  /// Factors the matrix's present values, and changes the recipe if that is what it takes.
  void factor(bool reuse_pivots);
  /// Factors by the recipe as it is. Returns false if `bounded` and delayed pivots multiply the work.
  bool factor_by_recipe(bool reuse_pivots, bool bounded);

  /// The factors, if they lie on several ranks and need nothing around them.
  distributed::Distributed<T>* on_ranks() const;
  /// Factors the values that those ranks have, which have the plan's symmetry and this diagonal. It does not look at
  /// the matrix. Returns false where `factor` would change the plan or throw for the sake of the values.
  bool factor_on_ranks(bool reuse_pivots, const DiagonalSigns& diagonal);

  /// Frees the factors. They are made again if they are needed.
  void drop_factors() {
    plan_.supernodes.reset();
    plan_.factors.reset();
  }
  /// The factors on the host, which last until they are next changed. With `keep`, later calls find them ready.
  SharedSupernodes<T> supernodes(bool keep) {
    if (plan_.supernodes) return plan_.supernodes;
    SharedSupernodes<T> found = system(false).factors.supernodes(Wanted::all);
    found->couple(matrix_.runtime, {matrix_.pattern, runtime::acquire(matrix_.values).span()});
    return keep ? plan_.supernodes = found : found;
  }
  /// Of the matrix or of its transpose.
  System<T> system(bool transposed);

 private:
  /// Returns false if the scaling has stayed the same, which shows that the old plan was made for such values.
  bool plan(const Recipe& recipe);
  void weigh_move_to_gpu();
  Symmetry symmetry_for(Form form);
  /// See `kernels::PivotRule`.
  double threshold() const;
  double harmless_update(const DiagonalSigns& diagonal) const;
  void require_definite(Index misfit) const;
  bool factor_with(const DiagonalSigns& diagonal, bool reuse_pivots, bool bounded);
  bool factor_beside_symmetry_test(bool reuse_pivots);
  void factor_despite_delays(bool reuse_pivots);
  bool factor_despite_growth();

  Devices<T>& devices_;
  distributed::Team* team_;
  const Options& options_;
  StoredMatrix<T>& matrix_;
  Recipe recipe_;
  Plan<T> plan_;
  double first_flops_ = 0;  ///< Of the first factorization that followed this plan, or else the forecast.
  Offset factorizations_ = 0;
};

/// Returns `work()`, or false if that finds the matrix singular, or too indefinite for Cholesky.
template <class Work>
bool unless_singular(Work work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.failure() != Failure::singular && error.failure() != Failure::indefinite) throw;
    return false;
  }
}

}  // namespace sluice
