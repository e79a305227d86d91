#pragma once

#include <cstdint>

namespace sluice::distributed {

/// What a rank has done and used.
struct RankFigures {
  double factor_flops = 0;  ///< In the last factorization, like the bytes that it sent to other ranks.
  std::int64_t factor_bytes_sent = 0;
  std::int64_t solve_bytes_sent = 0;  ///< In the last solve.
  std::int64_t peak_host_bytes = 0;
  std::int64_t peak_device_bytes = 0;
};

}  // namespace sluice::distributed
