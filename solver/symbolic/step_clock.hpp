#pragma once

#include <string_view>
#include <vector>

#include "core/stopwatch.hpp"
#include "sluice/statistics.hpp"

namespace sluice {

/// Charges the time since its last call to a named step. A step that comes again adds up.
class StepClock {
 public:
  explicit StepClock(std::vector<TimedStep>& steps) : steps_(steps) {}

  void charge(std::string_view name) { add(name, watch_.lap()); }
  /// Charges that time to no step.
  void skip() { watch_.lap(); }

  void add(std::string_view name, double seconds) {
    for (TimedStep& step : steps_) {
      if (step.name != name) continue;
      step.seconds += seconds;
      return;
    }
    steps_.push_back({std::string(name), seconds});
  }

 private:
  std::vector<TimedStep>& steps_;
  Stopwatch watch_;
};

}  // namespace sluice
