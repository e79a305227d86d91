#include "tasks/placement.hpp"

#include <algorithm>
#include <cmath>

#include "data/directory.hpp"

namespace sluice::runtime::detail {

void CostModel::observe(const Cost& cost, double seconds) {
  constexpr double learning_rate = 0.25;
  constexpr double largest_surprise = 16;
  const double predicted = predict(cost);
  if (!std::isfinite(predicted) || predicted <= 0) return;
  const double ratio = std::clamp(seconds / predicted, 1 / largest_surprise, largest_surprise);
  const auto adjust = [&](std::atomic<double>& term, double amount) {
    const double value = term;
    term = value * std::pow(ratio, learning_rate * amount * value / predicted);
  };
  adjust(latency_, 1);
  adjust(flop_time_, cost.flops);
  adjust(byte_time_, cost.bytes);
}

void Placement::add_gpu() { gpus_.emplace_back(10e-6, 10e12, 1e12); }

/// Lower is better; the second number breaks ties.
std::pair<double, double> Placement::rank(const Job& job, int unit) {
  const Account& load = account(unit);
  const double busy = static_cast<double>(load.jobs) / (unit == cpu ? settings_.workers : settings_.streams);
  if (settings_.scheduler == Scheduler::eager) return {busy, 0};
  const auto missing = static_cast<double>(directory_.bytes_missing(job, Node{unit}));
  // A unit with nothing to do steals from one that has more than it can start.
  if (settings_.scheduler == Scheduler::ws) return {std::floor(busy), missing};
  const double queued = unit != cpu ? load.seconds.load() : busy < 1 ? 0 : load.seconds / settings_.workers;
  const double transfer = missing > 0 ? link_.predict({.bytes = missing}) : 0;
  return {std::max(queued, transfer) + load.model.predict(job.task.cost), missing};
}

int Placement::place(Job& job, int gpus) {
  const Place place = job.task.place;
  int unit = place.kind == Place::Kind::gpu ? place.index : cpu;
  if (place.kind == Place::Kind::any) {
    unit = 0;
    std::pair<double, double> best = rank(job, unit);
    const auto consider = [&](int candidate) {
      if (const auto ranked = rank(job, candidate); ranked < best) {
        best = ranked;
        unit = candidate;
      }
    };
    for (int gpu = 1; gpu < gpus; ++gpu) consider(gpu);
    if (job.task.cpu) consider(cpu);
  }
  Account& load = account(unit);
  const double predicted = load.model.predict(job.task.cost);
  job.unit = unit;
  job.predicted = std::isfinite(predicted) ? predicted : 0;
  ++load.jobs;
  load.seconds += job.predicted;
  return unit;
}

void Placement::settle(Job& job, double seconds) {
  if (job.unit == Job::unplaced) return;
  Account& load = account(std::exchange(job.unit, Job::unplaced));
  --load.jobs;
  load.seconds -= job.predicted;
  const Cost& cost = job.task.cost;
  if (seconds > 0 && cost.flops + cost.bytes > 0) load.model.observe(cost, seconds);
}

void Placement::observe_transfer(std::size_t bytes, double seconds) {
  link_.observe({.bytes = static_cast<double>(bytes)}, seconds);
}

}  // namespace sluice::runtime::detail
