#pragma once

#include <chrono>
#include <utility>

namespace sluice::cli {

/// Times the phases of a run, so that together they leave no gap.
class LapTimer {
 public:
  /// The seconds since the last lap, or since the start.
  double lap() {
    const auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(now - std::exchange(last_, now)).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace sluice::cli
