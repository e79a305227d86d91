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

  /// Takes this rank's addends, mapped to positions in the front. Returns all ranks' addends for this one, mapped to
  /// its own rows and columns, or to `none` for a column of another rank.
  virtual Addends<T> exchange(const LargeFront<T>& /*front*/, Addends<T> addends) { return addends; }
  /// Brings all open rows of panel s to the rank that factors it, with that rank's own first.
  virtual Block<T> gather_panel(const LargeFront<T>& front, Index s) { return front.open_rows_of(s); }
  /// The way back. Every rank gets the record, and the rows of the factored panel that are its own in the front.
  virtual Block<T> spread_panel(const LargeFront<T>& /*front*/, Index /*s*/, const Block<T>& panel,
                                const Data<Index>& /*record*/) {
    return panel;
  }
  /// Room for a block that one line of rows makes, and that `send_down` then brings to the others.
  virtual Block<T> parcel_from(const LargeFront<T>& /*front*/, int /*line*/, Index rows, Index cols) {
    return new_block(devices, rows, cols);
  }
  virtual void send_down(const LargeFront<T>& /*front*/, const Block<T>& /*parcel*/) {}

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
