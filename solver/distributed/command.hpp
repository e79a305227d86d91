// What the leader asks of the ranks.
#pragma once

#include <functional>
#include <span>

#include "factor/factorization.hpp"
#include "factor/grid.hpp"
#include "sluice/kernels/symmetric.hpp"
#include "sluice/runtime/communicator.hpp"
#include "sluice/sluice.hpp"
#include "solve/estimates.hpp"

namespace sluice::distributed {

inline constexpr int leader = 0;

inline Grid all_ranks(const runtime::Communicator& comm) { return {0, 1, comm.size()}; }

/// Where the values, b and x of a command lie.
enum class Origin {
  on_leader,
  in_blocks,  ///< Each rank's caller has some consecutive rows.
};

struct RankPlan;

/// A rank's block of rows, and its arrays for the present command, in host memory.
struct Holding {
  std::span<const Index> firsts{};   ///< The first row of each rank's block.
  std::span<const Offset> starts{};  ///< Of its own rows among its values.
  const void* given = nullptr;       ///< The values, or b.
  const void* known_x = nullptr;     ///< For an estimate.
  void* x = nullptr;
  RankPlan* plan = nullptr;  ///< For `create`, which takes it away.

  Index rows() const { return starts.empty() ? 0 : count(starts) - 1; }
};

/// What a solve has to reach.
struct Aims {
  double tolerance = 0;
  bool has_last_factors =
      false;  ///< Whether the ladder would make no other factors for the sake of refinement's target.
};

struct Command {
  /// Each comment says what the leader gets back: from each rank, or from itself if all have the same answer.
  enum class Kind {
    create,         ///< From each, a `Footprint`. It sends the `RankPlan`s, unless those are `in_blocks`.
    take_values,    ///< With `inspects`, the `ValueFindings`.
    factor,         ///< From each, `FactorCounts`.
    apply,          ///< Nothing.
    solve,          ///< An optional `Accuracy`. Without one, x is as it was.
    confirm,        ///< Whether the factors are known to speak for the matrix.
    trust_signs,    ///< Whether the signs of the pivots are known to be the matrix's inertia.
    estimate,       ///< The number.
    determinant,    ///< From each, its factor of it.
    signs,          ///< From each, the `PivotSigns` of its own columns.
    supernodes,     ///< See `send_factors`.
    gather_matrix,  ///< See `RankMatrix::send_rows`.
    order,          ///< See `TeamDissector`.
    start_gpus,
    census,  ///< From each, `RankFigures`.
    dismiss,
  };

  Kind kind = Kind::dismiss;
  int factors = 0;  ///< The number of the `RankFactors` that it is for.
  Origin origin = Origin::on_leader;
  bool follows_failure = false;  ///< Whether the last command for these factors ended in one.

  int scalar = 0;      ///< For `create` and `start_gpus`; see `scalar_number`.
  Offset entries = 0;  ///< Of the matrix.
  Index order = 0;
  bool on_gpu = false;
  bool mixed_precision = false;
  bool rows_are_cols = false;  ///< Whether each pivot is planned on the diagonal.
  Index block_size = none;     ///< These two are those of the `Target`.
  Index forced_order = none;
  kernels::Symmetry symmetry = kernels::Symmetry::general;

  bool inspects = false;  ///< For `take_values`.

  double threshold = 0;  ///< For `factor`.
  double harmless = 0;
  bool reuse_pivots = false;
  int index_base = 0;
  double most_added_flops = 0;  ///< On one rank.

  Index columns = 0;  ///< For `apply`, `solve` and `estimate`.
  Operation operation = Operation::plain;
  Aims aims{};
  Estimate estimate = Estimate::condition;

  Wanted wanted = Wanted::all;  ///< For `supernodes`.
};

template <class T>
inline constexpr int scalar_number = (is_complex<T> ? 2 : 0) + (sizeof(Real<T>) == sizeof(double) ? 1 : 0);

/// Takes the fraction of a rank's factorization that is done. It may throw, to cancel.
using ProgressReport = std::function<void(double)>;

/// Sends the arrays that `for_each_array` lists.
template <class Arrays>
void post_arrays(runtime::Communicator& comm, Arrays arrays, int to) {
  arrays.for_each_array([&](auto& array) {
    comm.post(std::vector(array.begin(), array.end()), to);
    array = std::remove_cvref_t<decltype(array)>();
  });
}

template <class List>
List take_array(runtime::Communicator& comm, int from) {
  const auto values = comm.await(comm.receive<typename List::value_type>(from));
  return List(values.begin(), values.end());
}

template <class Arrays>
Arrays take_arrays(runtime::Communicator& comm, int from) {
  Arrays arrays;
  arrays.for_each_array([&]<class List>(List& array) { array = take_array<List>(comm, from); });
  return arrays;
}

}  // namespace sluice::distributed
