// The processes that a launcher started. Rank 0 runs the program as it would alone, and the others serve its solver.
#pragma once

#include <memory>

#include "arguments.hpp"
#include "lap_timer.hpp"
#include "sluice/rank_pool.hpp"

namespace sluice::cli {

class Ranks {
 public:
  /// Starts MPI only if there are several, and the command line does not say --no-mpi.
  explicit Ranks(const std::vector<std::string>& words);

  int size() const { return transport_ ? transport_->size() : 1; }
  bool leads() const { return !transport_ || transport_->rank() == 0; }
  /// It was started before MPI was.
  const LapTimer& clock() const { return clock_; }

  /// All that the other ranks do. Returns the status that the leader ends with.
  Status follow();

  /// The rest is for the leader. Ranks that were given different work are a `UsageError`, and a doubt a warning.
  void require_one_command() const;
  /// Null for a process that is alone. The other ranks serve the pool for as long as it lives.
  std::unique_ptr<RankPool> form_pool(const runtime::Config& config, int grid_rows);
  /// Has the other ranks end with this status too.
  void end(Status status);

 private:
  LapTimer clock_;
  std::unique_ptr<runtime::Transport> transport_;
  std::vector<std::string> commands_, hosts_, folders_;  ///< Of each rank.
};

/// For a rank that fails before MPI has started. MPICH's launcher would take it for a program without MPI, and let the
/// others wait for it for ever.
void abort_unjoined_job(Status status);

}  // namespace sluice::cli
