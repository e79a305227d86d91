#pragma once

#include "core/engine.hpp"
#include "tasks/group.hpp"

namespace sluice::runtime::detail {

/// An acquisition that nobody waits for: it takes its place among the tasks now, and is asked later whether it has
/// come. It must have come before it is destroyed.
class Turn {
 public:
  Turn(Engine& engine, const Handle& data, Mode mode) : group_(engine), bytes_(data.bytes()) {
    job_.reset(group_.add({.name = "message", .data = {{data, mode}}}, Job::Kind::acquisition));
    engine.count_acquisition(+1);
  }

  bool has_come() const { return group_.idle(); }

  /// The host copy. Throws if it could not be had.
  std::span<std::byte> bytes() {
    group_.wait(nullptr);
    job_->bind_to_host(group_.engine().memory());
    return {static_cast<std::byte*>(job_->uses()[0].address), bytes_};
  }

 private:
  Group group_;
  std::size_t bytes_;
  std::unique_ptr<Job, EndAcquisition> job_;
};

}  // namespace sluice::runtime::detail
