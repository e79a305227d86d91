// The public solver, whose ranks each bring some rows.
#include <gmock/gmock.h>

#include "sluice/distributed.hpp"
#include "solver/api/any_solver.hpp"
#include "solver/distributed/row_block.hpp"
#include "support/on_ranks.hpp"

namespace sluice::trial {
namespace {

void with_solver(const std::function<void(DistributedSolver<Number>&, int rank, int ranks)>& body) {
  support::on_ranks({1, 2, 5}, [&](const support::Connect& connect) {
    const auto world = connect();
    Options options;
    options.threads = 1;
    options.gpus = 0;
    options.block_size = 8;
    DistributedSolver<Number> solver(connect, options);
    body(solver, world->rank(), world->size());
  });
}

TEST(RowBlocks, MayHaveAnySizes) {
  Random random(3, Scalar::complex64);
  const Matrix a = random.matrix(Family::grid, 90);
  const Vector x = random.vector(2 * a.order);
  const Oracle oracle(a, random.vector(a.order));
  using Cut = int (*)(int rank, int ranks);
  const std::array<Cut, 3> cuts = {[](int rank, int ranks) { return 90 * rank / ranks; },
                                   [](int rank, int ranks) { return rank == ranks ? 90 : 0; },
                                   [](int rank, int ranks) { return rank == ranks ? 90 : rank / 2 * 7; }};
  with_solver([&](DistributedSolver<Number>& solver, int rank, int ranks) {
    for (const Cut cut : cuts) {
      const RowBlock own(a, cut(rank, ranks), cut(rank + 1, ranks));
      solver.analyze(a.order, own.begin < own.end ? Indices(own.starts) : Indices(), own.cols, own.values);
      for (const Operation operation : {Operation::plain, Operation::adjoint}) {
        operation == Operation::plain ? solver.factor(own.values) : solver.refactor(own.values);
        Vector found = own.of(a.times(x, operation), a.order);
        EXPECT_LE(solver.solve(found, found, operation).componentwise_error, 1e-14);
        EXPECT_TRUE(found.empty() || relative_distance(found, own.of(x, a.order)) < 1e-12);
      }
      EXPECT_EQ(solver.statistics().order, a.order);
      EXPECT_EQ(solver.statistics().method, "multifrontal");
      EXPECT_NEAR(solver.determinant().log_magnitude, oracle.log_magnitude, 1e-9);
      EXPECT_NEAR(solver.condition_estimate(), 0.6 * oracle.condition, 0.41 * oracle.condition);
    }
  });
}

TEST(RowBlocks, AMistakeOfOneRankIsAnErrorOnAll) {
  const Matrix a = cube(3);
  with_solver([&](DistributedSolver<Number>& solver, int rank, int ranks) {
    const RowBlock own(a, a.order * rank / ranks, a.order * (rank + 1) / ranks);
    const bool errs = rank + 1 == ranks;
    const auto expect_refused = [](const char* words, const std::function<void()>& call) {
      EXPECT_THAT(refusal(Failure::bad_input, call), testing::HasSubstr(words));
    };
    Vector b(own.end - own.begin, 1);
    expect_refused("analyze first", [&] { solver.factor(own.values); });
    expect_refused("rows in all", [&] { solver.analyze(a.order + 1, own.starts, own.cols, own.values); });
    RowBlock wrong = own;
    if (errs) wrong.cols.back() = a.order;
    expect_refused("27", [&] { solver.analyze(a.order, own.starts, wrong.cols, own.values); });
    if (errs) wrong.starts.back() += 1;
    expect_refused("starts", [&] { solver.analyze(a.order, wrong.starts, own.cols, own.values); });

    solver.analyze(a.order, own.starts, own.cols, own.values);
    expect_refused("factor first", [&] { solver.solve(b, b); });
    expect_refused("values for", [&] { solver.factor(std::span(own.values).subspan(errs ? 1 : 0)); });
    const Vector zeros(own.values.size());
    EXPECT_THAT(refusal(Failure::singular, [&] { solver.factor(errs ? zeros : own.values); }),
                testing::HasSubstr("singular"));
    solver.factor(own.values);
    expect_refused("multiple", [&] { solver.solve(std::span(b).subspan(errs ? 1 : 0), b); });
    EXPECT_LE(solver.solve(b, b).componentwise_error, 1e-14);
  });
}

}  // namespace
}  // namespace sluice::trial
