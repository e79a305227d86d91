#include "thread_block.hpp"

#include <ucontext.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <vector>

namespace sluice::emulator {
namespace {

constexpr unsigned warp_size = 32;
constexpr unsigned most_threads = 1024;
constexpr std::size_t stack_bytes = (64 << 10) + 192;  // uneven, so that the stacks do not meet in the cache

enum class State { ready, at_warp_barrier, at_block_barrier, finished };
using Context = std::array<void*, 5>;

struct Fiber {
  Context context{};
  State state = State::finished;
  unsigned exchanges = 0;
};

std::mutex mutex;  // guards all of the following
std::array<Fiber, most_threads> fibers;
std::array<std::array<Offer, most_threads>, 2> offers;  // in turns: a lane may be one exchange ahead of the others
Context scheduler;
const std::function<void()>* running_kernel = nullptr;
bool backwards = false;  // changes with each grid, so that a race between threads shows

/// The builtins save no signal mask, which makes them fifty times quicker than swapcontext.
[[gnu::noinline]] void jump(Context& to) { __builtin_longjmp(to.data(), 1); }
[[gnu::noinline]] void transfer(Context& from, Context& to) {
  if (__builtin_setjmp(from.data()) == 0) jump(to);
}

void pause(State state) {
  Fiber& fiber = fibers[position.thread.x];
  fiber.state = state;
  transfer(fiber.context, scheduler);
}

void serve() {
  for (;;) {
    pause(State::finished);
    (*running_kernel)();
  }
}

[[gnu::noinline]] void start_fiber(std::byte* stack) {
  ucontext_t start;
  getcontext(&start);
  start.uc_stack = {stack, 0, stack_bytes};
  start.uc_link = nullptr;
  makecontext(&start, serve, 0);
  if (__builtin_setjmp(scheduler.data()) == 0) setcontext(&start);
}

void start_fibers() {
  alignas(64) static std::array<std::byte, most_threads * stack_bytes> stacks;
  for (position.thread.x = 0; position.thread.x < most_threads; ++position.thread.x) {
    start_fiber(&stacks[position.thread.x * stack_bytes]);
  }
}

unsigned in_turn(unsigned k, unsigned size) { return backwards ? size - 1 - k : k; }

/// Runs a warp up to the next barrier of its block. Returns false if it has finished.
bool run_warp(unsigned first) {
  for (;;) {
    bool at_warp_barrier = false;
    bool at_block_barrier = false;
    for (unsigned k = 0; k < warp_size; ++k) {
      position.thread.x = first + in_turn(k, warp_size);
      Fiber& fiber = fibers[position.thread.x];
      if (fiber.state != State::finished) transfer(scheduler, fiber.context);
      at_warp_barrier = at_warp_barrier || fiber.state == State::at_warp_barrier;
      at_block_barrier = at_block_barrier || fiber.state == State::at_block_barrier;
    }
    if (!at_warp_barrier) return at_block_barrier;
    if (at_block_barrier) throw std::logic_error("the lanes of a warp wait at different barriers");
  }
}

void run_block(unsigned threads) {
  for (unsigned t = 0; t < threads; ++t) fibers[t] = {fibers[t].context, State::ready, 0};
  const unsigned warps = threads / warp_size;
  for (bool alive = true; alive;) {
    alive = false;
    for (unsigned w = 0; w < warps; ++w) alive = run_warp(in_turn(w, warps) * warp_size) || alive;
  }
}

}  // namespace

Position position;

void run_grid(Dimensions blocks, unsigned threads, std::size_t shared_bytes, const std::function<void()>& kernel) {
  if (threads == 0 || threads > most_threads || threads % warp_size != 0 || blocks.y == 0 || blocks.y > 65535) {
    throw std::logic_error("a launch has an impossible shape");
  }
  const std::scoped_lock lock(mutex);
  if (running_kernel == nullptr) start_fibers();
  running_kernel = &kernel;
  backwards = !backwards;
  std::vector<std::byte> shared(shared_bytes);
  position = {.thread = {}, .threads = {threads, 1}, .block = {}, .blocks = blocks, .shared = shared.data()};
  for (position.block.y = 0; position.block.y < blocks.y; ++position.block.y) {
    for (position.block.x = 0; position.block.x < blocks.x; ++position.block.x) {
      std::ranges::fill(shared, std::byte{0xff});
      run_block(threads);
    }
  }
}

void block_barrier() { pause(State::at_block_barrier); }

const Offer* warp_exchange(const Offer& offer) {
  const unsigned thread = position.thread.x;
  auto& turn = offers[fibers[thread].exchanges++ % 2];
  turn[thread] = offer;
  pause(State::at_warp_barrier);
  return &turn[thread - thread % warp_size];
}

}  // namespace sluice::emulator
