// One rank's share of a distributed factorization, and the commands that it follows.
#pragma once

#include <functional>
#include <memory>

#include "factor/devices.hpp"
#include "factor/factorization.hpp"
#include "sluice/runtime/communicator.hpp"

namespace sluice::distributed {

inline constexpr int leader = 0;

struct Command {
  /// What the leader sends with each, and gets back.
  enum class Kind {
    create,       ///< An `Assignment`, the number of values, and `Equations`; the bytes forecast on host and GPU.
    factor,       ///< The values; `FactorCounts`.
    solve,        ///< The rank's part of b; that of x.
    refine,       ///< The same, and after x from the leader itself: the `ResidualNorms`, and the number of steps.
    determinant,  ///< Nothing; some factors of it.
    start_gpus,
    census,  ///< Nothing; `RankFigures`.
    dismiss,
  };

  Kind kind = Kind::dismiss;
  int ranks = 0;  ///< The first so many take part.
  int share = 0;

  int scalar = 0;      ///< For `create` and `start_gpus`; see `scalar_number`.
  Offset entries = 0;  ///< Of the matrix.
  bool on_gpu = false;
  Index block_size = none;

  double threshold = 0;  ///< For `factor`.
  bool reuse_pivots = false;
  int index_base = 0;
  double most_added_flops = 0;  ///< On one rank: in its subtrees, and again in its parts of the shared fronts.

  Index columns = 0;  ///< For `solve` and `refine`.
  bool transposed = false;
  double target = 0;
};

template <class T>
inline constexpr int scalar_number = (is_complex<T> ? 2 : 0) + (sizeof(Real<T>) == sizeof(double) ? 1 : 0);

/// Takes the share of a rank's factorization that is done. It may throw, to cancel.
using ProgressReport = std::function<void(double)>;

class Share {
 public:
  virtual ~Share() = default;
  /// In the body of a run.
  virtual void perform(const Command& command, const ProgressReport& report) = 0;
  /// Of the last factorization.
  virtual double flops() const = 0;
};

/// Performs a `create` command.
template <class T>
std::unique_ptr<Share> make_share(runtime::Communicator& comm, Devices<T>& devices, const Command& command);

}  // namespace sluice::distributed
