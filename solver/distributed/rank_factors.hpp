// What one rank holds of a distributed factorization, and the commands that it follows.
#pragma once

#include <functional>
#include <memory>

#include "factor/factorization.hpp"
#include "factor/form.hpp"
#include "sluice/runtime/communicator.hpp"

namespace sluice::distributed {

inline constexpr int leader = 0;

struct Command {
  /// Each comment says what the leader sends with the command, and after the semicolon what it gets back.
  enum class Kind {
    create,       ///< An `Assignment`, the number of values, and `Equations`; a `Footprint`.
    factor,       ///< The values; `FactorCounts`.
    solve,        ///< The rank's rows of b; those of x.
    refine,       ///< The same, and after x from the leader itself: the `ResidualNorms`, and the number of steps.
    determinant,  ///< Nothing; the rank's factor of it.
    signs,        ///< Nothing; the `PivotSigns` of the rank's own columns.
    supernodes,   ///< Nothing; see `send_factors`.
    start_gpus,
    census,  ///< Nothing; `RankFigures`.
    dismiss,
  };

  Kind kind = Kind::dismiss;
  int ranks = 0;    ///< The first so many take part.
  int factors = 0;  ///< The number of the `RankFactors` that it is for.

  int scalar = 0;      ///< For `create` and `start_gpus`; see `scalar_number`.
  Offset entries = 0;  ///< Of the matrix.
  bool on_gpu = false;
  Index block_size = none;  ///< These two are those of the `Target`.
  Index forced_order = none;
  Symmetry symmetry = Symmetry::general;

  double threshold = 0;  ///< For `factor`.
  double harmless = 0;
  bool reuse_pivots = false;
  int index_base = 0;
  double most_added_flops = 0;  ///< On one rank.

  Index columns = 0;  ///< For `solve` and `refine`.
  bool transposed = false;
  double target = 0;

  Wanted wanted = Wanted::all;  ///< For `supernodes`.
};

template <class T>
inline constexpr int scalar_number = (is_complex<T> ? 2 : 0) + (sizeof(Real<T>) == sizeof(double) ? 1 : 0);

/// Takes the fraction of a rank's factorization that is done. It may throw, to cancel.
using ProgressReport = std::function<void(double)>;

class RankFactors {
 public:
  virtual ~RankFactors() = default;
  /// To be called in the body of a run of the communicator.
  virtual void perform(const Command& command, const ProgressReport& report) = 0;
  /// Of the last factorization.
  virtual double flops() const = 0;
};

/// Performs a `create` command.
template <class T>
std::unique_ptr<RankFactors> make_rank_factors(runtime::Communicator& comm, Devices<T>& devices,
                                               const Command& command);

}  // namespace sluice::distributed
