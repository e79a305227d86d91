#include "core/stopwatch.hpp"

#include <utility>

namespace sluice {

double Stopwatch::lap() {
  const auto now = std::chrono::steady_clock::now();
  return std::chrono::duration<double>(now - std::exchange(last_, now)).count();
}

}  // namespace sluice
