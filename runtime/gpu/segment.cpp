#include "gpu/segment.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/engine.hpp"

namespace sluice::runtime::detail {
namespace {

/// Data that has moved since one capture is likely to move again, and a capture costs as much as several runs.
constexpr int repeats_to_capture_again = 4;

/// The earlier steps that a step conflicts with.
class Conflicts {
 public:
  /// Latest first.
  std::vector<std::size_t> add(const Job& job, std::size_t step) {
    std::vector<std::size_t> earlier;
    for (const Use& use : job.uses()) {
      if (use.mode == Mode::scratch) continue;
      History& history = histories_[use.datum];
      if (history.writer) earlier.push_back(*history.writer);
      if (writes(use.mode)) {
        earlier.insert(earlier.end(), history.readers.begin(), history.readers.end());
        history = {step, {}};
      } else {
        history.readers.push_back(step);
      }
    }
    std::sort(earlier.rbegin(), earlier.rend());
    return earlier;
  }

 private:
  struct History {
    std::optional<std::size_t> writer;
    std::vector<std::size_t> readers;
  };
  std::unordered_map<const Datum*, History> histories_;
};

}  // namespace

Segment::Segment(Engine& engine, std::span<const Task> tasks)
    : task_{.name = "graph", .priority = INT64_MIN, .place = tasks.front().place} {
  for (const Task& task : tasks) {
    engine.admit(steps_.emplace_back(task).job);
    task_.priority = std::max(task_.priority, task.priority);
    task_.cost.flops += task.cost.flops;
    task_.cost.bytes += task.cost.bytes;
  }
  assign_lanes(engine.settings());
  gather_data(engine);
}

void Segment::assign_lanes(const Settings& settings) {
  const int lane_count = settings.streams + settings.urgent_streams;
  std::vector<std::size_t> last_step(lane_count);
  // followed[a][b] is one past the last step of lane b that lane a has waited for.
  std::vector followed(lane_count, std::vector<std::size_t>(lane_count));
  std::array<int, 2> turns{};
  Conflicts conflicts;
  for (std::size_t s = 0; s < steps_.size(); ++s) {
    Step& step = steps_[s];
    const bool urgent = step.job.task.urgent;
    const std::vector<std::size_t> earlier = conflicts.add(step.job, s);
    const auto continued = std::find_if(earlier.begin(), earlier.end(), [&](std::size_t e) {
      return last_step[steps_[e].lane] == e && steps_[e].job.task.urgent == urgent;
    });
    if (continued != earlier.end()) {
      step.lane = steps_[*continued].lane;
    } else {
      step.lane = urgent ? settings.streams + turns[1]++ % settings.urgent_streams : turns[0]++ % settings.streams;
    }
    last_step[step.lane] = s;
    if (std::find(lanes_.begin(), lanes_.end(), step.lane) == lanes_.end()) lanes_.push_back(step.lane);
    for (const std::size_t e : earlier) {
      std::size_t& reached = followed[step.lane][steps_[e].lane];
      if (steps_[e].lane == step.lane || reached > e) continue;
      reached = e + 1;
      step.waits_for.push_back(e);
      steps_[e].is_awaited = true;
    }
  }
}

void Segment::gather_data(Engine& engine) {
  std::unordered_map<const Datum*, std::size_t> position;
  std::map<std::pair<const Datum*, int>, Handle> workspace_of_lane;
  for (Step& step : steps_) {
    for (const Use& use : step.job.uses()) {
      retain(use.datum);
      Access access{Handle(use.datum), use.mode};
      if (use.mode == Mode::scratch) {
        Handle& workspace = workspace_of_lane[{use.datum, step.lane}];
        if (!workspace)
          workspace = workspaces_.emplace_back(write(Handle(new Datum(engine, use.datum->bytes, {})))).handle;
        access = write(workspace);
      }
      step.storage.push_back(access.handle.datum());
      const auto [entry, is_first] = position.emplace(access.handle.datum(), task_.data.size());
      if (is_first) {
        bytes_ += round_up(access.handle.bytes(), SlabPool::alignment);
        task_.data.push_back(std::move(access));
      } else if (Mode& mode = task_.data[entry->second].mode; mode == Mode::read && writes(access.mode)) {
        mode = Mode::read_write;
      }
    }
  }
}

/// `events` has a place for each step.
void Segment::enqueue_steps(const Job& job, const Site& site, std::vector<Device::Event>& events) {
  const RoleScope scope;
  this_role.in_recorded_task = true;
  for (std::size_t s = 0; s < steps_.size(); ++s) {
    Step& step = steps_[s];
    const Lane& lane = site.lanes[step.lane];
    for (std::size_t u = 0; u < step.storage.size(); ++u)
      step.job.uses()[u].address = job.find(step.storage[u])->address;
    for (const std::size_t earlier : step.waits_for) site.device.wait(lane.stream(), events[earlier]);
    TaskContext context(step.job, {.gpu = lane.gpu, .lane = step.lane, .stream = lane.stream()});
    step.job.task.cuda(context);
    if (!step.is_awaited) continue;
    events[s] = site.events.take(false);
    site.device.record(events[s], lane.stream());
  }
}

/// Forks from the first lane and joins it again, also when a body throws.
void Segment::enqueue(const Job& job, const Site& site) {
  std::vector<Device::Event> events(steps_.size() + 1);
  const Device::Event signal = events.back() = site.events.take(false);
  const auto order = [&](int first, int second) {
    site.device.record(signal, site.lanes[first].stream());
    site.device.wait(site.lanes[second].stream(), signal);
  };
  for (const int lane : lanes().subspan(1)) order(lanes_.front(), lane);
  std::exception_ptr failure;
  try {
    enqueue_steps(job, site, events);
  } catch (...) {
    failure = std::current_exception();
  }
  for (const int lane : lanes().subspan(1)) order(lane, lanes_.front());
  for (const Device::Event event : events) {
    if (event != nullptr) site.events.give_back(event, false);
  }
  if (failure) std::rethrow_exception(failure);
}

/// Null if a body does something that cannot be captured. If it fails outright, it will do so again when it is run.
std::unique_ptr<DeviceGraph> Segment::capture(const Job& job, const Site& site) {
  const Device::Stream origin = site.lanes[lanes_.front()].stream();
  site.device.begin_capture(origin);
  try {
    enqueue(job, site);
    site.device.check_launches();
  } catch (...) {
    can_capture_ = false;
  }
  try {
    std::unique_ptr<DeviceGraph> graph = site.device.end_capture(origin);
    if (can_capture_) return graph;
  } catch (const DeviceError&) {
    can_capture_ = false;
  }
  return nullptr;
}

bool Segment::run(const Job& job, const Site& site) {
  std::vector<void*> addresses;
  addresses.reserve(job.uses().size());
  for (const Use& use : job.uses()) addresses.push_back(use.address);
  const auto is_captured = [&] { return graph_ && addresses == captured_addresses_; };
  repeats_ = addresses == last_addresses_ ? repeats_ + 1 : 0;
  if (!is_captured() && can_capture_ && repeats_ >= (graph_ ? repeats_to_capture_again : 1)) {
    graph_ = capture(job, site);
    captured_addresses_ = addresses;
  }
  const bool launches_graph = is_captured();
  last_addresses_ = std::move(addresses);
  launches_graph ? graph_->launch(site.lanes[lanes_.front()].stream()) : enqueue(job, site);
  return launches_graph;
}

}  // namespace sluice::runtime::detail
