// The processes that a launcher started. Rank 0 runs the program as it would alone, and the others serve its solver.
#pragma once

#include <memory>

#include "arguments.hpp"
#include "core/stopwatch.hpp"
#include "sluice/runtime/transport.hpp"

namespace sluice::distributed {
class Team;
}

namespace sluice::cli {

class Ranks {
 public:
  /// Starts MPI only if there are several.
  Ranks();

  bool leads() const { return !transport_ || transport_->rank() == 0; }
  /// It was started before MPI was.
  const Stopwatch& clock() const { return clock_; }

  /// All that the other ranks do. Returns the status that the leader ends with.
  Status follow();

  /// Null for a process that is alone. The other ranks serve the team for as long as it lives.
  std::shared_ptr<distributed::Team> form_team(const runtime::Config& config, int grid_rows);
  /// Has the other ranks end with this status too.
  void end(Status status);

 private:
  Stopwatch clock_;
  std::unique_ptr<runtime::Transport> transport_;
};

}  // namespace sluice::cli
