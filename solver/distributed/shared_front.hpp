// What a front that ranks share needs beyond a large front on one rank: its messages. All ranks of its grid make each
// call, in the body of a run of the communicator.
#pragma once

#include "factor/factor_run.hpp"
#include "sluice/runtime/sequence.hpp"

namespace sluice::distributed {

/// One rank's means of work on shared fronts.
template <class T>
struct Rank {
  runtime::Sequence& comm;
  Devices<T>& devices;
  int gpu;  ///< `none` for the CPU.

  runtime::Place place() const { return place_of(gpu); }

  /// Packed columns, in a handle that will travel from `owner`.
  Block<T> parcel(Index rows, Index cols, int owner) const {
    return new_block(devices, rows, cols, {.pinned = gpu != none, .owner = owner});
  }

  /// Submits `body(context, kernels)` on the rank's device. The body must own what it uses.
  template <class Body>
  void submit(Task task, Body body) const {
    task.place = place();
    comm.submit(devices.with_body(std::move(task), std::move(body)));
  }
};

/// Runs a procedure to its end, with the messages moving while it awaits one handle at a time.
template <class T>
void complete(Procedure procedure, runtime::Sequence& comm, const FactorRun<T>& run) {
  for (std::span<const Data<Index>> awaited = procedure.advance({}); !awaited.empty(); run.report_progress()) {
    const runtime::Acquired<Index> numbers = comm.await(awaited.front());
    awaited = procedure.advance({numbers.data()});
  }
}

/// See `Fronts::FactorShared`.
template <class T>
void factor_shared(const Rank<T>& rank, FactorRun<T>& run);

/// See `Owners::exchange`.
template <class T>
Addends<T> exchange_addends(const Rank<T>& rank, const LargeFront<T>& front, const Addends<T>& own);

/// See `SolveShared`.
template <class T>
void solve_shared(const Rank<T>& rank, const LargeFront<T>& front, kernels::Triangle triangle, Symmetry symmetry,
                  const Block<T>& work);

}  // namespace sluice::distributed
