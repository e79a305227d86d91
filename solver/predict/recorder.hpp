// Takes the place of a rank's communicator. It runs no task and stores no factors, but notes each task and message as
// jobs, ordered as the runtime would order them.
#pragma once

#include <map>
#include <unordered_map>

#include "core/machine_model.hpp"
#include "predict/jobs.hpp"
#include "sluice/runtime/sequence.hpp"

namespace sluice::predict {

/// What one rank is like, and how the ranks are linked.
struct Hardware {
  model::Processor processor;  ///< The GPU, if there is one, and otherwise a core.
  model::Network network{};
};

/// The messages of all ranks. Each has a number among those from its sender to its receiver.
struct Mail {
  struct End {
    int from;
    int to;
    Index number;
    Index job;
    Index asked_after = none;  ///< For a receive that the sender waits for: the job after which it is asked for.
  };

  std::deque<End> sends{};
  std::deque<End> receives{};
  /// For each receiver, by sender and number: the values that were at hand when they were posted.
  std::vector<std::map<std::pair<int, Index>, std::vector<std::byte>>> posted{};
  Offset messages = 0;  ///< These two leave out what a rank sends to itself.
  Offset bytes = 0;

  /// Makes each receive wait for its send. Throws if they do not pair off.
  void connect(Graph& graph);
};

/// A rank's later work depends on values that it awaits. Those that a task would have computed read as zeros, which
/// mean that no pivot failed. Those that another rank posted are taken from the mail, and are empty if not yet there.
class Recorder final : public runtime::Sequence {
 public:
  /// `flops_in_one` is the real operations in one of the matrix's arithmetic.
  Recorder(runtime::Runtime& rt, int rank, const Hardware& hardware, double flops_in_one, Graph& graph, Mail& mail);

  void submit(runtime::Task task) override;
  /// The tasks after the first wait count as those of shared fronts.
  void wait() override;

  /// All that is submitted waits for this job, in which the rank learned what to submit.
  Index decision() const { return decision_; }
  void decide_after(std::span<const Index> jobs);

  /// Says that the data is on the GPU from the start.
  void make_resident(const runtime::Handle& data) { states_[data.datum()] = {data, {none, none}}; }
  /// Says that the data outlasts the factorization.
  void keep(const runtime::Handle& data) { states_[data.datum()].last_user = none; }
  /// Frees all other data after its last use.
  void finish();

 private:
  static constexpr Index absent = -2;

  struct State {
    runtime::Handle handle;                     ///< Keeps its address from being used again.
    std::array<Index, 2> copies{none, absent};  ///< On the host and on the GPU: the job that makes the value there.
    std::vector<Index> users{};                 ///< Since it was last written, the writer included.
    Index last_user = none;                     ///< On the rank's processor.
    bool is_computed = false;
    const std::vector<std::byte>* posted = nullptr;
  };

  void add_send(const runtime::Handle& data, int to, runtime::Place place) override;
  void add_receive(const runtime::Handle& data, int from, runtime::Place place) override;
  std::size_t await_size(int from) override;
  void await_value(const runtime::Handle& data) override;

  Index add(Job job);
  State& state_of(const runtime::Handle& data);
  /// The job after which the value is on the GPU, or on the host.
  Index fetch(State& state, bool on_gpu);
  void use(Index job, const runtime::Access& access, bool on_gpu);
  const std::vector<std::byte>* next_posted(int from);

  const Hardware& hardware_;
  const double flops_in_one_;
  Graph& graph_;
  Mail& mail_;
  std::unordered_map<const void*, State> states_;
  std::vector<Index> sent_;  ///< For each peer, how many messages.
  std::vector<Index> received_;
  Index decision_ = none;
  Index first_job_;      ///< Since the last wait.
  Index submitted_ = 0;  ///< Tasks, since the last decision.
  Charge charge_ = Charge::own_fronts;
};

}  // namespace sluice::predict
