// What one rank holds of a distributed factorization. It follows the leader's commands.
#pragma once

#include <memory>

#include "distributed/rank_fronts.hpp"

namespace sluice::distributed {

class RankFactors {
 public:
  virtual ~RankFactors() = default;
  /// To be called in the body of a run of the communicator. `holding` is what the rank has of the command's origin.
  virtual void perform(const Command& command, const Holding& holding, const ProgressReport& report) = 0;
  /// Of the last factorization.
  virtual double flops() const = 0;
};

/// Performs a `create` command.
template <class T>
std::unique_ptr<RankFactors> make_rank_factors(runtime::Communicator& comm, RankDevices<T> devices,
                                               const Command& command, const Holding& block);

}  // namespace sluice::distributed
