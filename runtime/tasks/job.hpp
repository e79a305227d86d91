// A submitted task, as the runtime keeps it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <sluice/runtime/task.hpp>
#include <span>
#include <vector>

#include "core/trace.hpp"
#include "data/datum.hpp"
#include "workers/role.hpp"

namespace sluice::runtime::detail {

class Segment;

inline bool reads(Mode mode) { return mode == Mode::read || mode == Mode::read_write; }
inline bool writes(Mode mode) { return mode == Mode::write || mode == Mode::read_write; }

/// One job's use of one datum.
struct Use {
  Datum* datum = nullptr;
  Job* job = nullptr;
  Use* previous = nullptr;  ///< in the datum's queue
  Use* next = nullptr;
  void* address = nullptr;  ///< on the executing node
  Mode mode = Mode::read;
  bool granted = false;  ///< nothing earlier in the queue conflicts with it

  /// Whether it concerns a stored value: not scratch, and not data of size zero, which only orders tasks.
  bool is_stored() const { return mode != Mode::scratch && datum->bytes > 0; }
};

struct Job {
  enum class Kind : unsigned char {
    task,
    acquisition,
    prefetch,
    write_back,  ///< a prefetch of borrowed data to its home, which cancelling does not skip
    wont_use,
    deinitialize,
    invalidate,
  };

  /// Merges the accesses that name the same handle. Throws UsageError if they cannot be met.
  explicit Job(Task&& submitted, Kind its_kind = Kind::task);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// Sorted by datum.
  std::span<Use> uses() const { return uses_; }
  /// Null if the job does not name it.
  Use* find(const Datum* datum) const;
  bool is_fetch() const { return kind == Kind::prefetch || kind == Kind::write_back; }

  /// Gives each use its host address, allocating what is written first. No copy may be on its way any more.
  void bind_to_host(Memory& memory);
  void release_scratch(Memory& memory) noexcept;
  Span span(Track track, Clock::time_point begin, Clock::time_point end) const {
    return {task.name, track, begin, end, number, after, task.cost.flops, task.cost.bytes, path_flops};
  }
  /// Sets `path_flops` as the task starts, and leaves it with the data for the tasks that follow.
  void extend_path();

  Task task;
  Kind kind;
  bool is_recorded = false;  ///< a step of a Segment
  bool compacting = false;   ///< waits for an empty GPU, since its data did not fit between the rest
  bool has_loan = false;     ///< a message that holds its datum's copy on a GPU
  int ungranted = 0;         ///< uses that it still waits for
  int unit = unplaced;       ///< the Placement's account that it is charged to
  double predicted = 0;      ///< seconds charged to that account
  Group* group = nullptr;
  std::uint64_t number = 0;  ///< in submission order, from 1
  std::uint64_t after = 0;   ///< the number of the task whose end made it ready
  /// While tracing: the flops of the heaviest chain of CPU tasks that ends with it. A task follows the one that
  /// submitted it and those that its data make it follow, whether or not it had to wait for them.
  double path_flops = this_role.path_flops;
  Job* next = nullptr;   ///< in a JobList, or among siblings in a JobHeap
  Job* child = nullptr;  ///< in a JobHeap
  std::vector<Block> scratch;
  std::shared_ptr<Segment> segment;  ///< runs in place of task.cuda

  static constexpr int unplaced = -2;

 private:
  std::span<Use> uses_;
  std::array<Use, 4> few_uses_;
  std::vector<Use> many_uses_;
};

/// First in, first out. Like JobHeap it links the jobs themselves, and so cannot fail.
class JobList {
 public:
  bool empty() const { return first_ == nullptr; }
  void push(Job* job) {
    job->next = nullptr;
    (empty() ? first_ : last_->next) = job;
    last_ = job;
  }
  /// Null if it is empty.
  Job* pop() { return empty() ? nullptr : std::exchange(first_, first_->next); }

 private:
  Job* first_ = nullptr;
  Job* last_ = nullptr;
};

/// A pairing heap: the highest priority first, and among equals the earliest submitted.
class JobHeap {
 public:
  Job* top() const { return root_; }
  void push(Job* job);
  /// Null if it is empty.
  Job* pop();

 private:
  Job* root_ = nullptr;
};

}  // namespace sluice::runtime::detail
