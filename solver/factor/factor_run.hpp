#pragma once

#include <atomic>
#include <mutex>
#include <queue>

#include "factor/factorization.hpp"
#include "factor/factors.hpp"
#include "factor/partition.hpp"
#include "factor/pivot_log.hpp"
#include "factor/structure.hpp"

namespace sluice {

/// A block of the Schur complement that a front leaves to its parent: its delayed rows and columns, then its border.
template <class T>
struct Piece {
  Block<T> block;
  Index first_row = 0;
  Index first_col = 0;
};

template <class T>
using Contribution = std::vector<Piece<T>>;

template <class T>
struct FactorInputs {
  Devices<T>& devices;
  const Target& target;
  const Structure& structure;
  const Partition& partition;
  Data<T> values;
  Real<T> threshold;
  PivotLog& log;
  Factors<T>& factors;
};

/// One multifrontal factorization. A part starts when the parts below it know how many pivots they delay, since that
/// sizes its fronts. Their arithmetic may still be under way then: the runtime orders it by the data.
template <class T>
class FactorRun : public FactorInputs<T> {
 public:
  explicit FactorRun(const FactorInputs<T>& inputs);

  void run(const FactorRequest& request);

  /// After `run`: the contributions that no part has taken, by crossing.
  std::vector<Contribution<T>> take_contributions() { return std::move(contributions_); }

  /// The rest is for the parts.
  void submit(Task task) { group_.submit(std::move(task)); }
  /// Earlier parts go first: in postorder, few contribution blocks wait at a time. `boost` orders a part's own tasks.
  static std::int64_t priority(Index part, Index boost = 0) { return boost - (std::int64_t{part} << 32); }
  /// Of a front whose parent is in another part. The one fills it in, and the other takes it.
  Contribution<T>& contribution(Index front) { return contributions_[this->partition.crossing_of[front]]; }
  /// Called once for each front, before it is allocated. Returns its growth, or throws `Overgrown`.
  kernels::Growth admit(Index front);
  void add_progress(double flops) { flops_done_ += flops; }
  /// Says that the part has noted its pivoting, filled in its contributions and submitted its last task.
  void finish(Index part);

  template <class PartFactors>
  PartFactors& factors_of(Index part) {
    auto& kept = this->factors[part];
    return std::holds_alternative<PartFactors>(kept) ? std::get<PartFactors>(kept)
                                                     : kept.template emplace<PartFactors>();
  }

 private:
  void start_ready_parts();

  std::vector<Contribution<T>> contributions_;
  std::atomic<double> flops_done_ = 0;
  std::atomic<double> added_flops_ = 0;  ///< A whole number, so the order of the terms does not matter.
  double most_added_flops_ = 0;

  std::mutex mutex_;
  std::vector<Index> missing_inputs_;
  std::priority_queue<Index, std::vector<Index>, std::greater<>> ready_;
  Offset working_entries_ = 0;  ///< Of the parts that have started and not finished.

  TaskGroup group_;  ///< Last, so that its tasks end before what they use.
};

/// Each of these submits the tasks of one kind of part, and sees to it that `run.finish(part)` is called.
template <class T>
void start_subtree(FactorRun<T>& run, Index part);
template <class T>
void start_forest(FactorRun<T>& run, Index part);
template <class T>
void start_tiled_front(FactorRun<T>& run, Index part);

/// The entries of open fronts that the GPUs may hold at one time, unless a single part needs more.
Offset working_limit(const Target& target);

}  // namespace sluice
