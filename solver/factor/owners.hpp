#pragma once

#include <atomic>

#include "factor/form.hpp"
#include "factor/underflow.hpp"

namespace sluice {

/// The flops of the tasks that have run, by where they ran.
struct FlopTally {
  std::atomic<Offset> cpu = 0;
  std::atomic<Offset> gpu = 0;
};

/// `task`, which moves so many entries to or from memory, in so many `Cost::steps`. Predictions go by that.
template <class T>
Task moving(Task task, double entries, Index steps = 0) {
  task.cost.bytes = entries * sizeof(T);
  task.cost.steps = steps;
  return task;
}

/// The blocks of the children's contributions that are summed into a large front.
template <class T>
struct Addends {
  struct One {
    Block<T> block;
    Offset row_map;  ///< Where the places of its rows start in `maps`.
    Offset col_map;
  };

  std::vector<One> list;
  std::vector<Index> maps;
};

/// The ranks that own a front, as one of them sees them: it takes that rank's tasks, and moves blocks between ranks.
/// This class is the 1 x 1 grid, on which every block is already where it is needed. `distributed::GridOwners` is any
/// other grid, and there all ranks make each virtual call.
template <class T>
class Owners {
 public:
  using Body = std::function<void(TaskContext&, TileKernels<T>&)>;

  Owners(Devices<T>& own_devices, FlopTally& tally, std::function<void(Task)> take_task)
      : devices(own_devices), submit(std::move(take_task)), tally_(tally) {}
  virtual ~Owners() = default;

  /// Submits arithmetic of a factorization, with the place and priority of `task`. All of it passes through here, to be
  /// counted and to flush underflow to zero. On a grid, a body may outlive the factorization that submitted it.
  void compute(Task task, const char* name, std::vector<runtime::Access> data, double flops, Body body) const {
    task.name = name;
    task.data = std::move(data);
    task.cost.flops = flops;
    submit(devices.with_body(std::move(task), std::bind_front(run_body, std::ref(tally_), flops, std::move(body))));
  }

  /// Submits a copy, with the place and priority of `task`. `mode` is `write` if `to` holds nothing else of worth.
  void copy(const Block<T>& from, const Block<T>& to, runtime::Mode mode, Task task) const {
    compute(moving<T>(std::move(task), 2.0 * from.rows * from.cols), "copy block", {read(from.data), {to.data, mode}},
            0, [=](TaskContext& c, TileKernels<T>& kernels) { kernels.copy(from.in(c), to.in(c), nullptr); });
  }

  /// Takes this rank's addends, mapped to positions in the front. Returns all ranks' addends for this one, mapped to
  /// its own rows and columns, or to `none` for a column of another rank.
  virtual Addends<T> exchange(const LargeFront<T>& /*front*/, Addends<T> addends) { return addends; }

  /// Room for a block that the rank in this place of the grid makes, and sends to others.
  virtual Block<T> parcel_from(const LargeFront<T>& /*front*/, int /*row*/, int /*col*/, Index rows, Index cols) {
    return new_block(devices, rows, cols);
  }
  /// These three bring it to the others of the rank's row of the grid, of its column, or of all. A parcel that is
  /// `awaited` holds up the next panel.
  virtual void send_along(const LargeFront<T>& /*front*/, const Block<T>& /*parcel*/) {}
  virtual void send_down(const LargeFront<T>& /*front*/, const Block<T>& /*parcel*/, bool /*awaited*/) {}
  virtual void tell_all(const LargeFront<T>& /*front*/, const Data<Index>& /*numbers*/) {}
  /// Returns a flag that is set if any rank's is. The ranks that hold panel s have one each, or its owner two.
  virtual Data<Index> agree(const LargeFront<T>& /*front*/, Index /*s*/, std::vector<Data<Index>> flags) {
    return flags.front();
  }
  /// Brings all open rows of panel s to its owner, with that rank's own first.
  virtual Block<T> gather_panel(const LargeFront<T>& front, Index s) { return front.open_rows_of(s); }
  /// The way back, into the `Layout::panel_rows` of each rank that holds the panel.
  virtual void scatter_panel(const LargeFront<T>& /*front*/, Index /*s*/, const Block<T>& /*whole*/,
                             const Block<T>& /*columns*/) {}

  Devices<T>& devices;
  const std::function<void(Task)> submit;

 private:
  static void run_body(FlopTally& tally, double flops, const Body& body, TaskContext& c, TileKernels<T>& kernels) {
    const UnderflowScope flushing = flush_to_zero();
    body(c, kernels);
    (c.gpu() == none ? tally.cpu : tally.gpu) += static_cast<Offset>(std::ceil(flops));
  }

  FlopTally& tally_;
};

}  // namespace sluice
