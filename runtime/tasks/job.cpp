#include "tasks/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sluice/runtime/error.hpp>

#include "memory/memory.hpp"

namespace sluice::runtime::detail {
namespace {

Mode merged(Mode a, Mode b, const char* task) {
  if (a == b) return a;
  if (a != Mode::scratch && b != Mode::scratch) return Mode::read_write;
  throw UsageError(fmt::format("'{}' names a handle both as scratch and as data", task));
}

Job* meld(Job* a, Job* b) {
  if (a == nullptr || b == nullptr) return a != nullptr ? a : b;
  const bool a_first =
      a->task.priority != b->task.priority ? a->task.priority > b->task.priority : a->number < b->number;
  if (!a_first) std::swap(a, b);
  b->next = std::exchange(a->child, b);
  return a;
}

}  // namespace

Job::Job(Task&& submitted, Kind its_kind) : task(std::move(submitted)), kind(its_kind) {
  if (task.name == nullptr) task.name = "task";
  if (task.data.size() > few_uses_.size()) many_uses_.resize(task.data.size());
  Use* const first = many_uses_.empty() ? few_uses_.data() : many_uses_.data();
  Use* last = first;
  std::sort(task.data.begin(), task.data.end(),
            [](const Access& a, const Access& b) { return std::less()(a.handle.datum(), b.handle.datum()); });
  for (Access& access : task.data) {
    Datum* datum = access.handle.datum();
    if (datum == nullptr) continue;
    if (datum->read_only && writes(access.mode) && kind != Kind::wont_use) {
      throw UsageError(fmt::format("'{}' writes read-only data", task.name));
    }
    if (last != first && last[-1].datum == datum) {
      last[-1].mode = merged(last[-1].mode, access.mode, task.name);
      access.handle = {};
    } else {
      *last++ = {.datum = datum, .job = this, .mode = access.mode};
    }
  }
  uses_ = {first, last};
}

Use* Job::find(const Datum* datum) const {
  const auto found = std::lower_bound(uses_.begin(), uses_.end(), datum, [](const Use& use, const Datum* key) {
    return std::less<const Datum*>()(use.datum, key);
  });
  return found != uses_.end() && found->datum == datum ? &*found : nullptr;
}

void Job::extend_path() {
  const auto raise = [this](std::atomic<double>& longest) {
    for (double seen = longest; seen < path_flops && !longest.compare_exchange_weak(seen, path_flops);) continue;
  };
  for (const Use& use : uses()) {
    if (use.mode == Mode::scratch) continue;
    path_flops = std::max<double>(path_flops, writes(use.mode) ? use.datum->path_of_users : use.datum->path_of_writers);
  }
  path_flops += task.cost.flops;
  for (const Use& use : uses()) {
    if (use.mode != Mode::scratch) raise(use.datum->path_of_users);
    if (writes(use.mode)) raise(use.datum->path_of_writers);
  }
}

void Job::bind_to_host(Memory& memory) {
  for (const Use& use : uses_) {
    if (use.is_stored() && reads(use.mode) && !use.datum->host_has_value) throw_no_value(task.name);
  }
  for (Use& use : uses_) {
    if (use.mode == Mode::scratch) {
      Block& block = scratch.emplace_back();
      block = memory.allocate_host(use.datum->bytes);
      use.address = block.address;
    } else {
      use.datum->allocate_on_host();
      use.address = use.datum->host.address;
    }
  }
  for (const Use& use : uses_) {
    if (use.mode == Mode::write) use.datum->host_has_value = true;
  }
}

void Job::release_scratch(Memory& memory) noexcept {
  for (const Block& block : scratch) memory.release(block);
  scratch.clear();
}

void JobHeap::push(Job* job) {
  job->next = job->child = nullptr;
  root_ = meld(root_, job);
}

Job* JobHeap::pop() {
  Job* top = root_;
  if (top == nullptr) return nullptr;
  // Meld the children in pairs, and then the pairs from the last to the first.
  Job* pairs = nullptr;
  for (Job* a = top->child; a != nullptr;) {
    Job* b = a->next;
    Job* rest = b != nullptr ? b->next : nullptr;
    Job* pair = meld(a, b);
    pair->next = std::exchange(pairs, pair);
    a = rest;
  }
  root_ = nullptr;
  while (pairs != nullptr) root_ = meld(root_, std::exchange(pairs, pairs->next));
  return top;
}

}  // namespace sluice::runtime::detail
