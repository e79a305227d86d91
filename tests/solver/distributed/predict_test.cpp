// The predictor: its simulation against times worked out by hand, and its replay against ranks that really run.
#include <gtest/gtest.h>

#include "core/import.hpp"
#include "distributed/assignment.hpp"
#include "distributed/shared_front.hpp"
#include "factor/fronts.hpp"
#include "predict/replay.hpp"
#include "sluice/matrices/generate.hpp"
#include "sluice/runtime/communicator.hpp"
#include "support/thread_transport.hpp"
#include "symbolic/analysis.hpp"

namespace sluice::predict {
namespace {

Job message(int from, int to, float seconds) { return {from, Unit::link, Charge::messages, seconds, 0.5, 0, to, 100}; }
Job task(Unit unit, float seconds, int priority = 0) { return {0, unit, Charge::own_fronts, seconds, 0, priority}; }

TEST(Simulation, ACoreKeepsToItsTaskAndAGpuGivesWay) {
  for (const auto& [unit, cores, expected] :
       {std::tuple(Unit::core, 1, 4.0), {Unit::core, 2, 3.0}, {Unit::gpu, 1, 3.0}}) {
    Graph graph;
    graph.add(task(unit, 2));
    const Index copy = graph.add(task(Unit::upload, 1));
    const Index urgent = graph.add(task(unit, 0.5, 1));
    graph.order(copy, urgent);
    graph.order(urgent, graph.add(message(0, 1, 1)));
    const Timing timing = simulate(graph, 2, cores);
    EXPECT_NEAR(timing.seconds, expected, 0.01);
    EXPECT_NEAR(timing.path_seconds[static_cast<int>(Charge::messages)], 1.5, 0.01);
    EXPECT_EQ(timing.path_bytes, 100);
  }
}

TEST(Simulation, MessagesShareTheLinksOfTheirSenderAndReceiver) {
  for (const auto& [from, to, expected] : {std::tuple(0, 2, 2.5), {2, 1, 2.5}, {1, 0, 1.5}}) {
    Graph graph;
    graph.add(message(0, 1, 1));
    graph.add(message(from, to, 1));
    EXPECT_NEAR(simulate(graph, 3, 1).seconds, expected, 0.01);
  }
}

TEST(Simulation, FindsADeadlock) {
  Graph graph;
  graph.add(task(Unit::core, 1));
  graph.add(task(Unit::core, 1));
  graph.edges = {{0, 1}, {1, 0}};
  EXPECT_THROW(simulate(graph, 1, 1), std::logic_error);
}

struct ModelProblem {
  io::Csr csr;
  Matching matching;
  AssemblyTree tree;

  ModelProblem(const char* name, Symmetry symmetry) : csr(io::to_csr(matrices::generate(name))) {
    runtime::Runtime rt({.workers = 1, .gpus = 0});
    const Import import(rt, Pattern::csr(csr.rows, csr.starts, csr.col), 0);
    const SparseView<double> matrix{import.pattern(), csr.view<double>()};
    matching.scaling = {Array<std::int16_t>(csr.rows, 0), Array<std::int16_t>(csr.rows, 0)};
    tree = analyze(rt, matrix, matching, {}, {}, symmetry).tree;
  }
};

/// What the ranks of a real factorization count. Only their shared fronts send anything.
Prediction counted(const ModelProblem& problem, const distributed::Cluster& cluster) {
  const distributed::Mapping mapping = distributed::map_tree(problem.tree, cluster);
  Prediction sum;
  std::mutex mutex;
  support::on_threads(
      cluster.ranks,
      [&](const support::Connect& connect) {
        const auto transport = connect();
        runtime::Runtime rt({.workers = 1, .gpus = 0});
        runtime::Communicator comm(rt, *transport);
        Devices<double> devices(rt, kernels::make_cuda_kernels<double>);
        const distributed::Assignment own = distributed::Assigner(problem.tree, mapping, cluster.ranks).of(comm.rank());
        Target target{.block_size = cluster.block_size, .forced_order = cluster.forced_order, .rank = comm.rank()};
        target.stand_ins = count(own.stand_ins);
        append(target.shared, own.shared);
        const distributed::Rank<double> rank{comm, devices, none};
        Fronts<double> fronts(devices, own.tree, problem.matching.scaling, target,
                              std::bind_front(distributed::factor_shared<double>, rank));
        const std::function<bool(const Progress&)> no_progress;
        FactorCounts counts;
        comm.run([&] {
          counts = fronts.factor(rt.adopt(std::vector(problem.csr.values)), {1e-3, false, 0, no_progress});
        });
        EXPECT_TRUE(fronts.followed_tree());
        const std::scoped_lock lock(mutex);
        sum.bytes_sent += comm.bytes_sent();
        sum.messages += comm.messages_sent();
        sum.flops += counts.flops;
      },
      false);
  return sum;
}

TEST(Replay, CountsTheBytesAndMessagesOfRealRanks) {
  for (const auto& [name, symmetry] : {std::pair("cd3d:10", Symmetry::general), {"elas3d:7", Symmetry::hermitian}}) {
    const ModelProblem problem(name, symmetry);
    for (const int ranks : {4, 9, 16}) {
      SCOPED_TRACE(testing::Message() << name << " on " << ranks << " ranks");
      const distributed::Cluster cluster{.ranks = ranks, .block_size = 24, .forced_order = 24};
      const Prediction real = counted(problem, cluster);
      const Prediction replayed = replay(problem.tree, cluster, {model::server_core});
      EXPECT_GT(real.messages, ranks * ranks);
      EXPECT_EQ(replayed.messages, real.messages);
      EXPECT_EQ(replayed.bytes_sent, real.bytes_sent);
      EXPECT_NEAR(replayed.flops, real.flops, 1e-9 * real.flops);
    }
  }
}

/// With whole panels gathered on one rank, the bytes on the critical path would not fall.
TEST(Replay, MoreRanksPutFewerBytesOnTheCriticalPath) {
  const ModelProblem problem("cd3d:24", Symmetry::general);
  const Hardware slow_links{model::server_core, {.latency = 1e-6, .bandwidth = 1e7}};
  const auto on = [&](int ranks) {
    return replay(problem.tree, {.ranks = ranks, .block_size = 24}, slow_links).timing;
  };
  const Timing few = on(4);
  const Timing many = on(64);
  EXPECT_LT(many.seconds, 0.8 * few.seconds);
  EXPECT_LT(many.path_bytes, few.path_bytes);
}

}  // namespace
}  // namespace sluice::predict
