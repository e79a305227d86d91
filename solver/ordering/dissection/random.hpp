#pragma once

#include <cstdint>

#include "core/types.hpp"

namespace sluice::dissection {

/// A seed that looks unrelated to the one it comes from, and to those of its other branches.
inline std::uint32_t branch(std::uint32_t seed, Index which) {
  std::uint64_t bits = (std::uint64_t{seed} << 32 | static_cast<std::uint32_t>(which)) + 1;
  bits *= 0x9e3779b97f4a7c15U;
  bits ^= bits >> 32;
  return static_cast<std::uint32_t>(bits * 0x9e3779b97f4a7c15U >> 32);
}

/// The number below `limit` that a seed stands for.
inline Index pick(std::uint32_t seed, Index limit) { return static_cast<Index>(std::uint64_t{seed} * limit >> 32); }

}  // namespace sluice::dissection
