#include "tasks/dependencies.hpp"

namespace sluice::runtime::detail {
namespace {

void append(Use& use) {
  Datum& datum = *use.datum;
  Use* last = std::exchange(datum.last_use, &use);
  use.previous = last;
  (last != nullptr ? last->next : datum.first_use) = &use;
  use.granted = last == nullptr || (last->granted && last->mode == Mode::read && use.mode == Mode::read);
}

void unlink(Use& use) {
  Datum& datum = *use.datum;
  (use.previous != nullptr ? use.previous->next : datum.first_use) = use.next;
  (use.next != nullptr ? use.next->previous : datum.last_use) = use.previous;
}

/// Grants the front of the queue: one write, or a run of reads.
void grant_front(Datum& datum, std::uint64_t after, JobList& ready) {
  for (Use* use = datum.first_use; use != nullptr && !use->granted; use = use->next) {
    if (use != datum.first_use && (use->mode != Mode::read || datum.first_use->mode != Mode::read)) return;
    use->granted = true;
    if (--use->job->ungranted == 0) {
      use->job->after = after;
      ready.push(use->job);
    }
  }
}

}  // namespace

bool Dependencies::add(Job& job) noexcept {
  job.number = last_number_.fetch_add(1, std::memory_order_relaxed) + 1;
  if (job.uses().empty()) return true;
  const std::lock_guard lock(mutex_);
  for (Use& use : job.uses()) {
    if (use.mode == Mode::scratch) continue;
    append(use);
    if (!use.granted) ++job.ungranted;
  }
  return job.ungranted == 0;
}

void Dependencies::remove(Job& job, JobList& ready) noexcept {
  if (job.uses().empty()) return;
  const std::uint64_t last_task = job.kind == Job::Kind::task ? job.number : job.after;
  const std::lock_guard lock(mutex_);
  for (Use& use : job.uses()) {
    if (use.mode == Mode::scratch) continue;
    unlink(use);
    grant_front(*use.datum, last_task, ready);
  }
}

}  // namespace sluice::runtime::detail
