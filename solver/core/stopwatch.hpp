#pragma once

#include <chrono>

namespace sluice {

class Stopwatch {
 public:
  /// The seconds since the last lap, or since the start.
  double lap();

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace sluice
