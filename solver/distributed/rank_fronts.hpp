// The fronts that one rank factors, and its part in the triangular solves.
#pragma once

#include "distributed/command.hpp"
#include "distributed/equations.hpp"
#include "factor/footprint.hpp"

namespace sluice::distributed {

/// All ranks make each call, in a run of the communicator.
template <class T>
class RankFronts {
 public:
  virtual ~RankFronts() = default;

  /// `values` are those of the rank's `Equations`. The ranks' counts add up.
  virtual FactorCounts factor(const Data<T>& values, const Command& command, const ProgressReport& report) = 0;
  /// The triangular solves, from the rank's rows of b to its rows of x.
  virtual Data<T> sweep(const Data<T>& b, Index columns, bool transposed) = 0;

  /// The product of all ranks' is that of the matrix with its rows and columns sorted by rank.
  virtual Determinant<T> determinant() = 0;
  virtual PivotSigns signs() = 0;
  /// See `distributed::send_factors`.
  virtual void send_factors(Wanted wanted) = 0;
  /// It needs no other rank.
  virtual Footprint footprint() const = 0;
};

/// What the fronts need of a rank's `Equations`, whose rows are sorted by now. They keep these references.
struct FrontMatrix {
  const SparseRows& pattern;
  const Scaling& scaling;
  std::span<const Index> rows;  ///< The matrix's numbers of the rank's own.
  std::span<const Index> cols;
};

/// The devices for the matrix's precision, and for the factors of mixed precision.
template <class T>
struct RankDevices {
  Devices<T>& full;
  Devices<Single<T>>& single;
};

/// Makes the index maps of the rank's own fronts, for a `create` command.
template <class T>
std::unique_ptr<RankFronts<T>> make_rank_fronts(runtime::Communicator& comm, RankDevices<T> devices,
                                                const Command& command, FrontMatrix matrix, Branch branch);

}  // namespace sluice::distributed
