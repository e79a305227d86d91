#include "gpu/lane.hpp"

namespace sluice::runtime::detail {

Events::~Events() {
  for (auto event = all_.rbegin(); event != all_.rend(); ++event) device_.destroy_event(*event);
}

Device::Event Events::take(bool timed) {
  std::vector<Device::Event>& spare = spare_[timed];
  if (!spare.empty()) {
    const Device::Event event = spare.back();
    spare.pop_back();
    return event;
  }
  // Room is made now, so that neither this event nor give_back() can be lost to a failed allocation.
  if (all_.size() == all_.capacity()) all_.reserve(2 * all_.size() + 16);
  spare.reserve(all_.capacity());
  return all_.emplace_back(device_.create_event(timed));
}

void Events::set_clock(Device::Stream stream) {
  origin_ = take(true);
  device_.record(origin_, stream);
  while (!device_.completed(origin_)) relax();
  origin_time_ = Clock::now();
}

Clock::time_point Events::time_of(Device::Event event) const {
  return Timing{origin_time_, device_.seconds_between(origin_, event)}.end();
}

Lane::Lane(Device& device, Events& events, int gpu_index, int lane_index, bool urgent)
    : Progress{gpu_index, lane_index}, device_(device), events_(events), stream_(device, urgent) {}

void Lane::follow(const Fence& fence) {
  if (fence.passed() || fence.stream == this) return;
  const auto other = static_cast<std::size_t>(fence.stream->lane);
  if (followed_.size() <= other) followed_.resize(other + 1);
  if (followed_[other] >= fence.number) return;
  device_.wait(stream(), of(fence).flight(fence.number).end);
  followed_[other] = fence.number;
}

Flight& Lane::open(bool timed, double predicted, bool is_job) {
  const Device::Event begin = timed ? events_.take(true) : nullptr;
  const Device::Event end = events_.take(timed);
  if (timed) device_.record(begin, stream());
  queued_seconds_ = queued_seconds() + predicted;
  flights_.push_back({.begin = begin, .end = end, .predicted = predicted});
  if (is_job) last_job_ = tail().number;
  return flights_.back();
}

Fence Lane::close() {
  device_.record(flights_.back().end, stream());
  closed_ = tail().number;
  return tail();
}

void Lane::poll() {
  while (landed_ < closed_ && device_.completed(flight(landed_ + 1).end)) ++landed_;
}

void Lane::give_up() noexcept {
  device_.synchronize(stream());
  landed_ = closed_ = tail().number;
}

Timing Lane::timing(bool absolute) const {
  const Flight& first = flights_.front();
  if (first.begin == nullptr) return {};
  return {absolute ? events_.time_of(first.begin) : Clock::time_point(),
          device_.seconds_between(first.begin, first.end)};
}

Flight Lane::pop() noexcept {
  Flight first = std::move(flights_.front());
  flights_.pop_front();
  ++completed;
  queued_seconds_ -= first.predicted;
  const bool timed = first.begin != nullptr;
  if (timed) events_.give_back(first.begin, true);
  events_.give_back(first.end, timed);
  return first;
}

}  // namespace sluice::runtime::detail
