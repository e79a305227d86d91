// One test for both kinds of ranks. A body must not leave early, with ASSERT, since the other ranks would wait for it.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "support/thread_transport.hpp"

namespace sluice::support {

/// Keeps MPI initialized from the first test to the last.
class MpiEnvironment : public testing::Environment {
 public:
  static bool wanted() { return std::getenv("SLUICE_TEST_MPI") != nullptr; }
  void SetUp() override { world_ = wanted() ? runtime::connect_launched_ranks() : nullptr; }
  void TearDown() override { world_.reset(); }

 private:
  std::unique_ptr<runtime::Transport> world_;
};

inline const testing::Environment* const mpi_environment = testing::AddGlobalTestEnvironment(new MpiEnvironment);

/// Runs `body` on each rank of teams of these sizes, made of threads; with SLUICE_TEST_MPI, on mpirun's ranks instead.
/// With `simulated_gpus`, the threads of every other team reach them.
inline void on_ranks(std::initializer_list<int> sizes, const std::function<void(const Connect&)>& body,
                     bool simulated_gpus = false) {
  if (MpiEnvironment::wanted()) return body(runtime::connect_launched_ranks);
  bool reach_gpus = false;
  for (const int size : sizes) {
    const auto traced = [&](const Connect& connect) {
      SCOPED_TRACE(testing::Message() << size << " ranks");
      body(connect);
    };
    reach_gpus = simulated_gpus && !reach_gpus;
    on_threads(size, traced, reach_gpus);
  }
}

}  // namespace sluice::support
