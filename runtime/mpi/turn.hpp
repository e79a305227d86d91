#pragma once

#include "core/engine.hpp"
#include "tasks/group.hpp"

namespace sluice::runtime::detail {

/// An acquisition that nobody waits for: it takes its place among the tasks now, and is asked later whether it has
/// come. It must have come before it is destroyed.
class Turn {
 public:
  Turn(Engine& engine, const Handle& data, Mode mode, Place place) : group_(engine), bytes_(data.bytes()) {
    job_.reset(group_.add({.name = "message", .data = {{data, mode}}, .place = place}, Job::Kind::acquisition));
    engine.count_acquisition(+1);
  }

  bool has_come() const { return group_.idle(); }
  Place place() const { return job_->task.place; }

  /// The copy on the GPU of its place if that can be lent, and otherwise the host's. Throws if neither could be had.
  std::span<std::byte> bytes() {
    Engine& engine = group_.engine();
    group_.wait(nullptr);
    if (writes(job_->uses()[0].mode)) engine.directory().lend_storage(*job_);
    if (!job_->has_loan) job_->bind_to_host(engine.memory());
    return {static_cast<std::byte*>(job_->uses()[0].address), bytes_};
  }

 private:
  Group group_;
  std::size_t bytes_;
  std::unique_ptr<Job, EndAcquisition> job_;
};

}  // namespace sluice::runtime::detail
