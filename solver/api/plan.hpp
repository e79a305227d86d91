// From a matrix to the method that will factor it.
#pragma once

#include "core/scaling.hpp"
#include "core/symmetry.hpp"
#include "factor/devices.hpp"
#include "factor/factorization.hpp"

namespace sluice {

namespace distributed {
class Team;
template <class T>
class Distributed;
}  // namespace distributed

namespace spread {
struct Choices;
struct Outline;
}  // namespace spread

struct Border;

/// What earlier factorizations have taught about a matrix.
struct Caution {
  bool matching = false;        ///< Match and scale even if the diagonal looks strong.
  bool fronts = false;          ///< Do not use the column LU.
  bool full_precision = false;  ///< Do not factor in single precision, even if the options allow it.
  /// Unless it is 0, the seed of a random order for the pivots within each front. A matrix whose entries grow at each
  /// step of one order seldom does so in another.
  unsigned shuffle = 0;
  /// Unless it is empty, each row is scaled by the inverse of its number, in place of the scaling that suits the
  /// matrix.
  std::span<const double> row_sizes{};
  bool whole = false;  ///< Do not cut the matrix into segments.
  /// Unless it is null, the matrix is the interior of this one. That needs `fronts`, `whole` and `full_precision`.
  const Border* border = nullptr;
  bool whole_analysis = false;  ///< Do not try the light one.
};

template <class T>
struct Plan {
  std::unique_ptr<Factorization<T>> factors;
  Statistics statistics;  ///< Those of the analysis.
  Scaling scaling{};
  Symmetry symmetry = Symmetry::general;  ///< What the factors assume of the matrix.
  SharedSupernodes<T> supernodes{};       ///< The present factors on the host, if they have been kept.
  bool is_loaded = false;                 ///< The factors come from a file, and there is no plan for other values.
  /// The order is from the light analysis and ignores a weak diagonal, which pivoting has to make up for.
  bool ignores_matching = false;

  /// Where its vectors live.
  int gpu() const { return statistics.gpus > 0 ? 0 : none; }
};

/// `is_worth_starting_gpus`, if there may be any.
bool starts_gpus_early(const runtime::Runtime& rt, const Options& options, Offset entries);

/// With a `team`, of which this rank is the leader, large fronts and subtrees are spread over its ranks.
/// The factors use the matrix's symmetry, unless the options leave the form open and LU is the better one. Where that
/// is clear from the pattern, `find_symmetry` is not called.
template <class T>
Plan<T> make_plan(Devices<T>& devices, distributed::Team* team, SparseView<T> matrix,
                  const std::function<Symmetry()>& find_symmetry, const Options& options, Caution caution);

/// The leader's part in a spread analysis: before it, and after it, while the ranks hold their own plans. Both keep
/// references to all but the outline. The pattern needs no columns.
template <class T>
spread::Choices choices_for_spreading(distributed::Team& team, const Options& options);
template <class T>
Plan<T> plan_from_outline(distributed::Team& team, const SparseRows& pattern, spread::Outline outline,
                          const Options& options);

/// See `Solver::factor_density`.
template <class T>
std::vector<float> planned_density(runtime::Runtime& rt, SparseView<T> matrix, Symmetry symmetry,
                                   const Options& options, int cells);

}  // namespace sluice
