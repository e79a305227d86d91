// Chooses between the CPU and the GPUs for a task that can run on several of them.
#pragma once

#include <atomic>
#include <deque>

#include "core/settings.hpp"
#include "tasks/job.hpp"

namespace sluice::runtime::detail {

class Directory;

/// time = latency + flops / rate + bytes / bandwidth. Concurrent observations may overwrite each other, harmlessly.
class CostModel {
 public:
  CostModel(double latency, double flop_rate, double bandwidth)
      : latency_(latency), flop_time_(1 / flop_rate), byte_time_(1 / bandwidth) {}

  double predict(const Cost& cost) const { return latency_ + cost.flops * flop_time_ + cost.bytes * byte_time_; }
  /// Moves each term towards the observation, in proportion to its share of the prediction.
  void observe(const Cost& cost, double seconds);

 private:
  std::atomic<double> latency_;
  std::atomic<double> flop_time_;
  std::atomic<double> byte_time_;
};

/// A unit is the CPU, numbered -1, or a GPU.
class Placement {
 public:
  static constexpr int cpu = -1;

  Placement(const Settings& settings, Directory& directory) : settings_(settings), directory_(directory) {}
  /// Before any job is placed.
  void add_gpu();

  /// Chooses the job's unit, and charges its predicted time to it.
  int place(Job& job, int gpus);
  /// Takes the charge off again. `seconds` is what the job took, or 0 if it did not run.
  void settle(Job& job, double seconds);

  void observe_transfer(std::size_t bytes, double seconds);
  double cpu_seconds(const Cost& cost) const { return cpu_.model.predict(cost); }

 private:
  struct Account {
    Account(double latency, double flop_rate, double bandwidth) : model(latency, flop_rate, bandwidth) {}
    CostModel model;
    std::atomic<int> jobs{0};
    std::atomic<double> seconds{0};
  };

  Account& account(int unit) { return unit == cpu ? cpu_ : gpus_[unit]; }
  std::pair<double, double> rank(const Job& job, int unit);

  const Settings& settings_;
  Directory& directory_;
  Account cpu_{1e-6, 30e9, 10e9};
  std::deque<Account> gpus_;
  CostModel link_{15e-6, 1, 20e9};
};

}  // namespace sluice::runtime::detail
