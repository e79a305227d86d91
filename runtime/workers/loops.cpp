#include "workers/loops.hpp"

#include "core/interruption.hpp"
#include "workers/workers.hpp"

namespace sluice::runtime::detail {
namespace {

bool is_nested_in(const Loop& loop, const void* ancestor) {
  for (const Loop* outer = loop.parent; outer != nullptr; outer = outer->parent) {
    if (outer == ancestor) return true;
  }
  return false;
}

void run_pieces(Loop& loop) {
  const RoleScope scope;
  this_role.loop = &loop;
  this_role.interruption = loop.interruption;
  try {
    while (!loop.failed.load(std::memory_order_relaxed)) {
      const std::int64_t begin = loop.next.fetch_add(loop.batch, std::memory_order_relaxed);
      if (begin >= loop.count) return;
      checkpoint();
      const std::int64_t end = std::min(begin + loop.batch, loop.count);
      for (std::int64_t i = begin; i < end; ++i) loop.body(loop.closure, i);
    }
  } catch (...) {
    if (!loop.failed.exchange(true)) loop.failure = std::current_exception();
  }
}

}  // namespace

void Loops::open(Loop& loop) {
  {
    const std::lock_guard lock(mutex_);
    Loop** link = &oldest_;
    while (*link != nullptr) link = &(*link)->younger;
    *link = &loop;
    loop.listed = true;
    ++open_;
    ++opened_;
  }
  parking_.wake(loop.count - 1, [&](const Parking::Interest& interest) {
    return interest.takes_any_work || is_nested_in(loop, interest.awaited);
  });
}

/// The caller holds the lock.
void Loops::close(Loop& loop) {
  if (!std::exchange(loop.listed, false)) return;
  Loop** link = &oldest_;
  while (*link != &loop) link = &(*link)->younger;
  *link = loop.younger;
  --open_;
}

void Loops::take_part(Loop& loop) {
  const bool traced = trace_.enabled() && !this_role.serves_gpu;
  const Clock::time_point begin = traced ? Clock::now() : Clock::time_point();
  run_pieces(loop);
  if (traced)
    trace_.add({.name = "parallel_for", .track = {.index = team_.index()}, .begin = begin, .end = Clock::now()});
}

bool Loops::help(const Loop* ancestor) {
  if (!any_open()) return false;
  std::unique_lock lock(mutex_);
  Loop* loop = oldest_;
  for (; loop != nullptr; loop = loop->younger) {
    if (loop->next.load(std::memory_order_relaxed) >= loop->count || loop->failed) {
      close(*loop);
    } else if (ancestor == nullptr || is_nested_in(*loop, ancestor)) {
      break;
    }
  }
  if (loop == nullptr) return false;
  ++loop->helpers;
  lock.unlock();
  take_part(*loop);
  if (--loop->helpers == 0) parking_.wake_waiters(loop);
  return true;
}

void Loops::await_helpers(Loop& loop) {
  // Helping only with nested loops means that the owner is never held up by work that it is not waiting for.
  while (loop.helpers > 0) {
    const std::uint64_t seen = opened_;
    if (!this_role.serves_gpu && help(&loop)) continue;
    const Clock::time_point deadline = loop.interruption != nullptr ? Clock::now() + poll_interval : Parking::never;
    parking_.idle([&] { return loop.helpers == 0 || opened_ != seen; }, {.awaited = &loop}, deadline);
    if (loop.interruption != nullptr) loop.interruption->poll();  // the helpers act on the answer
  }
}

void Loops::run(LoopBody body, void* closure, std::int64_t count) {
  constexpr std::int64_t batches_for_a_worker = 64;
  Loop loop{.body = body,
            .closure = closure,
            .count = count,
            .batch = std::max<std::int64_t>(1, count / (batches_for_a_worker * team_.count())),
            .parent = this_role.loop,
            .interruption = this_role.interruption};
  open(loop);
  if (this_role.in_task || this_role.loop != nullptr) {
    run_pieces(loop);  // the trace shows the enclosing work
  } else {
    take_part(loop);
  }
  {
    const std::lock_guard lock(mutex_);
    close(loop);
  }
  await_helpers(loop);
  if (loop.failure) std::rethrow_exception(loop.failure);
}

}  // namespace sluice::runtime::detail
