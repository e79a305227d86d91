// One multifrontal factorization: it starts the schedule of each part when the parts below it are ready.
#pragma once

#include <mutex>
#include <queue>

#include "factor/factorization.hpp"
#include "factor/owners.hpp"
#include "factor/procedure.hpp"
#include "factor/view.hpp"

namespace sluice {

template <class T>
struct FactorInputs {
  Devices<T>& devices;
  const FrontForm<T>& form;
  const Target& target;
  const Structure& structure;
  const Partition& partition;
  const FactorRequest& request;
  Data<T> values;
  PivotRule<T> rule;
  bool pivots_have_moved;  ///< In the factorization before this one.
  double planned_flops;
  PivotLog& log;
  Factors<T>& factors;
  FlopTally& tally;
};

/// A part starts when the parts below it know how many pivots they delay, since that sizes its fronts. Their
/// arithmetic may still be under way then: the runtime orders it by the data.
template <class T>
class FactorRun : public FactorInputs<T> {
 public:
  explicit FactorRun(const FactorInputs<T>& inputs);

  /// Factors all parts but those that ranks share, and waits for them.
  void factor_own_parts();
  /// Calls the request's callback, and throws if that cancels.
  void report_progress() const;

  /// The rest is for the schedules.
  Owners<T>& alone() { return alone_; }
  /// A task without a body, on a GPU or for `none` on the CPU. Earlier parts go first: in postorder, few contribution
  /// blocks wait at a time. `boost` orders the tasks of one part, and those of all shared parts.
  Task task_of(Index part, int gpu, Index boost = 0) const;
  /// Of a front whose parent is in another part. The one fills it in, and the other takes it.
  Pieces<T>& contribution(Index front) { return contributions_[this->partition.crossing_of[front]]; }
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
  void start(Index part);
  void advance_after(std::span<const Data<Index>> awaited, Index part, std::shared_ptr<Procedure> procedure);

  std::vector<Pieces<T>> contributions_;
  std::atomic<double> flops_done_ = 0;
  std::atomic<Offset> added_flops_ = 0;  ///< By delayed pivots.
  Owners<T> alone_;

  std::mutex mutex_;
  std::vector<Index> missing_inputs_;  ///< For each part.
  std::priority_queue<Index, std::vector<Index>, std::greater<>> ready_;
  Offset working_entries_ = 0;  ///< Of the parts that have started and not finished.

  TaskGroup group_;  ///< Last, so that its tasks end before what they use.
};

/// The three schedules. The first submits one task, which calls `run.finish`.
template <class T>
void factor_subtree(FactorRun<T>& run, Index part);
template <class T>
Procedure factor_forest(FactorRun<T>& run, Index part);
template <class T>
Procedure factor_large_front(FactorRun<T>& run, Index part, Owners<T>& owners);

/// Makes this rank's tiles of a large front, and submits the tasks that sum the matrix's entries and the children's
/// contributions into them.
template <class T>
LargeFront<T> assemble_large_front(FactorRun<T>& run, Index part, Owners<T>& owners);

}  // namespace sluice
