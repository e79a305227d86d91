// What is done with factors that lie on several ranks.
#include <filesystem>

#include "distributed/team.hpp"
#include "sluice/distributed.hpp"
#include "solver/uses/judges.hpp"
#include "support/on_ranks.hpp"

namespace sluice::trial {
namespace {

using distributed::Team;

class UsesOnRanks : public emulator::HardwareTest {
 protected:
  /// `work` runs on the leader, with each shape of the grid in turn.
  static void lead(const std::function<void(Team&, unsigned seed)>& work) {
    const Hardware hardware = GetParam();
    const auto gpus = std::make_shared<support::SimulatedGpus>(support::SimulatedGpus::Options{.count = 4});
    const auto on_each_rank = [&](const support::Connect& connect) {
      const auto transport = connect();
      runtime::Config config{.workers = 1, .gpus = hardware == Hardware::cpu ? 0 : 1};
      if (hardware == Hardware::simulated) config.backend = gpus;
      for (int rows = 1; rows <= std::min(transport->size(), 3); ++rows) {
        if (transport->size() % rows != 0) continue;
        Team team(*transport, config, {.grid_rows = rows, .chunk_bytes = 1000});
        team.use_kernels<Number>(kernels_for(hardware));
        team.lead([&] {
          const unsigned first = 4 * transport->size() + 2 * rows;
          for (unsigned seed = first; seed < first + (hardware == Hardware::simulated ? 2 : 4); ++seed) {
            SCOPED_TRACE(testing::Message() << rows << " rows of ranks, seed " << seed);
            work(team, seed);
          }
        });
      }
    };
    hardware == Hardware::simulated ? support::on_ranks({2}, on_each_rank) : support::on_ranks({3, 4}, on_each_rank);
  }
};

TEST_P(UsesOnRanks, TheFactorsApplyAndAreSavedForOneCpu) {
  lead([](Team& team, unsigned seed) {
    const Case given(seed, GetParam());
    Extended solver(team.runtime(), given.options, kernels_for(GetParam()), &team);
    given.factor(solver);
    expect_inverse_operator(solver, given.a);
    expect_saved_factors_to_load_on_a_cpu(solver, given.a);
    EXPECT_EQ(refusal(Failure::bad_input, [&] { solver.selected_inverse(); }),
              "the selected inverse is not supported across ranks");
    EXPECT_EQ(refusal(Failure::bad_input, [&] { solver.triangles(); }),
              "reading L and U is not supported across ranks");
  });
}

TEST_P(UsesOnRanks, TheSchurComplementIsThatOfDenseAlgebra) {
  lead([](Team& team, unsigned seed) {
    Devices<Number> devices(*team.runtime(), kernels_for(GetParam()));
    const Case given(seed, GetParam());
    expect_schur_complement(given, devices, &team);
    if (seed % 4 < 2 && GetParam() != Hardware::simulated)
      expect_singular_interior_to_be_named(given.options, devices, &team);
  });
}

INSTANTIATE_TEST_SUITE_P(On, UsesOnRanks, testing::Values(Hardware::cpu, Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

/// A chain of 30 unit springs with both ends held. The last rank has all its rows.
TEST(UsesWithRowBlocks, ApplySaveAndSchur) {
  support::on_ranks({3}, [](const support::Connect& connect) {
    const auto world = connect();
    DistributedSolver<double> solver(connect, {.threads = 1, .gpus = 0, .block_size = 4});
    const bool has_rows = world->rank() == world->size() - 1;
    std::vector<int> starts = {0}, cols;
    std::vector<double> values;
    for (int i = 0; i < 29 && has_rows; ++i) {
      for (int j = std::max(i - 1, 0); j <= std::min(i + 1, 28); ++j)
        cols.push_back(j), values.push_back(i == j ? 2 : -1);
      starts.push_back(count(cols));
    }
    solver.analyze(29, starts, cols, values);
    solver.factor(values);
    std::vector<double> x(has_rows ? 29 : 0, 1.0);
    solver.apply(x, x);
    for (int i = 0; i < count(x); ++i) EXPECT_NEAR(x[i], (i + 1) * (29 - i) / 2.0, 1e-10);

    const std::string path = testing::TempDir() + "row_blocks_" + std::to_string(getpid()) + ".factors";
    solver.save(path);
    const std::vector<double> s = solver.schur(std::vector{9, 19});
    if (world->rank() != 0) return;
    EXPECT_THAT(s, testing::Pointwise(testing::DoubleNear(1e-14), {0.2, -0.1, -0.1, 0.2}));
    Solver<double> loaded({.threads = 1, .gpus = 0});
    loaded.load(path);
    EXPECT_NEAR(loaded.determinant().log_magnitude, std::log(30), 1e-12);
    std::filesystem::remove(path);
  });
}

}  // namespace
}  // namespace sluice::trial
