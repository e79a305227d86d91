// Consecutive recorded tasks on one GPU, which run as one job.
#pragma once

#include <deque>
#include <map>

#include "gpu/lane.hpp"

namespace sluice::runtime::detail {

/// The steps are given their lanes once. The first run calls their bodies. A run that finds the data where the one
/// before it did captures them, and from then on the captured graph is launched while the data stays there.
class Segment {
 public:
  struct Site {
    Device& device;
    Events& events;
    Lanes& lanes;
  };

  Segment(Engine& engine, std::span<const Task> tasks);

  /// Names all the data of the steps, in the way that they use it together.
  const Task& task() const { return task_; }
  /// Data of its own that stands in for the steps' scratch. It keeps its address from run to run, as scratch would not.
  const std::vector<Access>& workspaces() const { return workspaces_; }
  std::size_t size() const { return steps_.size(); }
  std::size_t bytes() const { return bytes_; }
  /// A run starts and ends on the first of them.
  std::span<const int> lanes() const { return lanes_; }

  /// Only on the GPU's thread. True if it launched a graph.
  bool run(const Job& job, const Site& site);

 private:
  struct Step {
    explicit Step(const Task& task) : job(Task(task)) { job.is_recorded = true; }
    Job job;
    int lane = 0;
    std::vector<std::size_t> waits_for;  ///< steps on other lanes
    bool is_awaited = false;
    std::vector<const Datum*> storage;  ///< for each use, the datum that holds it
  };

  void assign_lanes(const Settings& settings);
  void gather_data(Engine& engine);
  void enqueue_steps(const Job& job, const Site& site, std::vector<Device::Event>& events);
  void enqueue(const Job& job, const Site& site);
  std::unique_ptr<DeviceGraph> capture(const Job& job, const Site& site);

  std::deque<Step> steps_;
  std::vector<int> lanes_;
  Task task_;
  std::vector<Access> workspaces_;
  std::size_t bytes_ = 0;

  std::optional<std::vector<void*>> last_addresses_;
  int repeats_ = 0;  ///< How many runs in a row have had the addresses of the one before.
  std::vector<void*> captured_addresses_;
  std::unique_ptr<DeviceGraph> graph_;
  bool can_capture_ = true;
};

}  // namespace sluice::runtime::detail
