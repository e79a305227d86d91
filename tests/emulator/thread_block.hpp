// Runs CUDA's thread blocks on one CPU thread. Each of their threads is a fiber, which runs until it meets a barrier.
#pragma once

#include <array>
#include <cstddef>
#include <functional>

namespace sluice::emulator {

struct Dimensions {
  unsigned x = 0;
  unsigned y = 0;
};

/// What the running fiber sees.
struct Position {
  Dimensions thread;
  Dimensions threads;
  Dimensions block;
  Dimensions blocks;
  std::byte* shared = nullptr;
};
extern Position position;

/// Runs the blocks in ascending order. Throws if the lanes of a warp wait at different kinds of barrier.
void run_grid(Dimensions blocks, unsigned threads, std::size_t shared_bytes, const std::function<void()>& kernel);

void block_barrier();

/// A warp's barrier, at which each lane shows the others a few numbers.
using Offer = std::array<double, 3>;
const Offer* warp_exchange(const Offer& offer);

}  // namespace sluice::emulator
