#include <gmock/gmock.h>

#include <numeric>
#include <set>
#include <sluice/runtime/binding.hpp>

#include "support/on_ranks.hpp"
#include "support/simulated_gpus.hpp"

namespace sluice::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// On a host of 16 cores.
Seat seat(int first_cpu, int cpus, const std::vector<std::string>& gpus = {}, const std::string& host = "a") {
  Seat result{host, std::vector<int>(cpus), cpus, 16, cpus, false, {}};
  std::iota(result.cpus.begin(), result.cpus.end(), first_cpu);
  for (const std::string& uuid : gpus) {
    result.gpus.push_back({.id = static_cast<int>(result.gpus.size()), .name = "card", .uuid = uuid});
  }
  return result;
}

TEST(Binding, UnboundRanksDivideTheirHost) {
  const Bindings found = share_out(std::vector{seat(0, 16), seat(0, 16, {}, "b"), seat(0, 16), seat(0, 16)});
  EXPECT_EQ(to_string(found.ranks[0]), "a, 5 threads on CPUs 0-4, no GPU");
  EXPECT_EQ(to_string(found.ranks[1]), "b, 16 threads on CPUs 0-15, no GPU");
  EXPECT_EQ(to_string(found.ranks[2]), "a, 5 threads on CPUs 5-9, no GPU");
  EXPECT_EQ(to_string(found.ranks[3]), "a, 6 threads on CPUs 10-15, no GPU");
  EXPECT_THAT(found.warnings, IsEmpty());
}

TEST(Binding, TheRanksOfAHostDivideItsMemory) {
  Bindings found = share_out(std::vector{seat(0, 1), seat(0, 1), seat(0, 1, {}, "b"), seat(0, 1), seat(0, 1)});
  const auto limit_of = [&](int rank, const Config& config = {}) {
    return make_runtime(found.ranks[rank], config)->memory_limit();
  };
  const std::size_t whole = Runtime().memory_limit();
  EXPECT_EQ(limit_of(0), whole);
  EXPECT_EQ(limit_of(1), whole / 4);
  EXPECT_EQ(limit_of(2), whole);
  EXPECT_EQ(limit_of(1, {.memory_limit = whole}), whole);
}

TEST(Binding, RanksBoundToSocketsDivideThose) {
  const Bindings found = share_out(std::vector{seat(0, 8), seat(8, 8), seat(0, 8), seat(8, 8)});
  EXPECT_THAT(found.ranks[2].cpus, ElementsAre(4, 5, 6, 7));
  EXPECT_THAT(found.ranks[1].cpus, ElementsAre(8, 9, 10, 11));
  EXPECT_THAT(found.warnings, IsEmpty());
}

TEST(Binding, OneCoreOfManyIsWarnedOfUnlessItWasAskedFor) {
  std::vector seats{seat(0, 1), seat(1, 1)};
  EXPECT_THAT(share_out(seats).warnings, ElementsAre(HasSubstr("--bind-to none")));
  for (Seat& each : seats) each.workers_chosen = true;
  EXPECT_THAT(share_out(seats).warnings, IsEmpty());
}

TEST(Binding, TooManyThreadsAreWarnedOf) {
  std::vector seats(4, seat(0, 16));
  for (Seat& each : seats) each.workers_chosen = true;
  EXPECT_THAT(share_out(seats).warnings, ElementsAre(HasSubstr("--threads 4")));
  EXPECT_THAT(share_out(std::vector(17, seat(0, 16))).warnings, ElementsAre(HasSubstr("ppr:16:node")));
}

TEST(Binding, RanksThatAreShownOneGpuEachDoNotShare) {
  const Bindings found = share_out(std::vector{seat(0, 8, {"x"}), seat(8, 8, {"y"})});
  EXPECT_EQ(to_string(found.ranks[1]), "a, 8 threads on CPUs 8-15, GPU 0 (card)");
  EXPECT_THAT(found.warnings, IsEmpty());
}

TEST(Binding, ASharedGpuIsWarnedOf) {
  const Bindings found = share_out(std::vector(3, seat(0, 16, {"x", "y"})));
  EXPECT_EQ(found.ranks[0].ranks_on_gpu, 2);
  EXPECT_EQ(found.ranks[1].ranks_on_gpu, 1);
  EXPECT_THAT(found.warnings, ElementsAre(HasSubstr("ppr:2:node")));
}

TEST(Binding, FourRanksOpenFourDifferentGpus) {
  /// Notes which devices are opened.
  struct Watched : support::SimulatedGpus {
    Watched() : SimulatedGpus({.count = 4}) {}
    std::unique_ptr<Device> open(int id) override {
      opened += std::to_string(id);
      return SimulatedGpus::open(id);
    }
    std::string opened;
  };
  support::on_ranks({4}, [](const support::Connect& connect) {
    const auto transport = connect();
    const auto gpus = std::make_shared<Watched>();
    const Config config{.backend = gpus};
    EXPECT_EQ(make_runtime(bind_ranks(*transport, config).ranks[transport->rank()], config)->gpus(), 1);
    EXPECT_EQ(gpus->opened, std::to_string(transport->rank() % 4));
  });
}

TEST(Binding, ABadSettingOfOneRankIsRefusedByAll) {
  support::on_ranks({3}, [](const support::Connect& connect) {
    const auto transport = connect();
    const bool last = transport->rank() + 1 == transport->size();
    EXPECT_THROW(bind_ranks(*transport, {.workers = last ? 0 : 1, .gpus = 0}), UsageError);
  });
}

}  // namespace
}  // namespace sluice::runtime
