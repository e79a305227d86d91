// Batches on every device, judged by dense algebra and by residuals in extended precision.
#include <gmock/gmock.h>

#include "batch/checked_batch.hpp"
#include "emulator/hardware.hpp"
#include "solver/api/systems.hpp"

namespace sluice::trial {
namespace {

using emulator::Hardware;
using testing::HasSubstr;

class Batches : public emulator::HardwareTest {
 protected:
  static CheckedBatch<Number> new_batch(std::shared_ptr<runtime::Runtime> rt = make_runtime(GetParam(), {.workers = 2}),
                                        Options options = {}) {
    options.placement = GetParam() == Hardware::cpu ? Placement::cpu : Placement::gpu;
    return {std::move(rt), options, emulator::kernel_factory<Number>(GetParam())};
  }

  /// Matrices whose values differ from those of `a` by up to about a hundredth.
  std::vector<Matrix> near(const Matrix& a, int systems) {
    std::vector<Matrix> all(systems, a);
    for (Matrix& each : all) {
      for (Number& value : each.values) value *= 1.0 + random_.number() / 100.0;
    }
    return all;
  }

  static Vector values_of(const std::vector<Matrix>& all) {
    Vector values;
    for (const Matrix& each : all) values.insert(values.end(), each.values.begin(), each.values.end());
    return values;
  }

  static Vector part(const Vector& all, int system, int order) {
    return {all.begin() + Offset{system} * order, all.begin() + Offset{system + 1} * order};
  }

  static std::vector<int> loners(const CheckedBatch<Number>& batch) {
    std::vector<int> found;
    for (int s = 0; s < count(batch.outcomes()); ++s) {
      if (batch.outcomes()[s].alone) found.push_back(s);
    }
    return found;
  }

  Random random_{1, Scalar::complex64};
};

TEST_P(Batches, EverySystemIsSolvedInLockstepAndItsErrorIsNotUnderstated) {
  for (const Family family : {Family::general, Family::zero_diagonal, Family::reducible, Family::saddle_point}) {
    const std::vector<Matrix> all = near(random_.matrix(family, GetParam() == Hardware::cuda ? 200 : 24), 11);
    const int n = all[0].order;
    CheckedBatch<Number> batch = new_batch();
    batch.analyze(all[0].pattern());
    ASSERT_EQ(batch.factor(values_of(all)), 0);
    EXPECT_EQ(batch.statistics().method, "lockstep");
    for (const Operation operation : {Operation::plain, Operation::transpose, Operation::adjoint}) {
      const Vector b = random_.vector(11 * n);
      Vector x = b;
      ASSERT_EQ(batch.solve(x, x, operation), 0);
      EXPECT_THAT(loners(batch), testing::IsEmpty());
      for (int s = 0; s < 11; ++s) {
        const double error = backward_error(all[s], part(b, s, n), part(x, s, n), operation);
        EXPECT_LE(error, 1e-14);
        EXPECT_GE(batch.outcomes()[s].componentwise_error + 4e-16, error);
      }
    }
  }
}

TEST_P(Batches, OtherPivotsAreFoundAloneAndFailuresAreNamed) {
  std::vector<Matrix> all(10, dense({{4, 1}, {1, 3}}));
  all[0] = dense({{1, 2}, {2, 4}});  // so the pivots come from the next
  all[2].values = {0, 1, 1, 0};
  all[3].values = {1e-300, 1, 1, 1e-300};
  all[5].values[1] = NAN;
  all[9].values = {1, 1, 1, 1 + 0x1p-52};
  Vector b(20, 1);
  b[2 * 7 + 1] = HUGE_VAL;
  b[2 * 9] = 2;
  CheckedBatch<Number> batch = new_batch();
  batch.analyze(all[1].pattern());
  EXPECT_EQ(batch.factor(values_of(all)), 2);
  Vector x(b.size());
  EXPECT_EQ(batch.solve(b, x, Operation::plain), 3);

  EXPECT_THAT(loners(batch), testing::ElementsAre(0, 2, 3, 5, 7, 9));
  EXPECT_EQ(batch.outcomes()[0].failure, Failure::singular);
  EXPECT_THAT(batch.outcomes()[5].message, HasSubstr("row 0, column 1 is NaN"));
  EXPECT_THAT(batch.outcomes()[7].message, HasSubstr("not finite in row 1"));
  EXPECT_TRUE(batch.outcomes()[9].nearly_singular);
  for (const int s : {0, 5, 7}) EXPECT_TRUE(std::isnan(x[2 * s].real()) && std::isnan(x[2 * s + 1].real()));
  for (const int s : {2, 3}) EXPECT_LE(relative_distance(part(x, s, 2), {1, 1}), 1e-15);
  for (const int s : {1, 4, 6, 8}) EXPECT_LE(relative_distance(part(x, s, 2), {2.0 / 11, 3.0 / 11}), 1e-15);

  b[2 * 7 + 1] = 1;
  EXPECT_EQ(batch.solve(b, x, Operation::plain), 2);
}

TEST_P(Batches, PivotsThatSuitFewSystemsAreChosenAgain) {
  const Matrix first = dense({{4, 1}, {1, 3}});
  Matrix later = first;
  later.values = {0, 1, 1, 0};
  CheckedBatch<Number> batch = new_batch();
  batch.analyze(first.pattern());
  ASSERT_EQ(batch.factor(first.values), 0);
  for (const std::size_t alone : {3, 0}) {
    ASSERT_EQ(batch.factor(values_of({later, later, later})), 0);
    EXPECT_EQ(loners(batch).size(), alone);
  }
}

TEST_P(Batches, ASystemsBitsDoNotDependOnItsNeighbours) {
  const std::vector<Matrix> all = near(random_.matrix(Family::weak_diagonal, 30), 9);
  const int n = all[0].order;
  const Vector b = random_.vector(9 * n);
  CheckedBatch<Number> batch = new_batch();
  batch.analyze(all[0].pattern());
  Vector together(b.size()), single(n);
  ASSERT_EQ(batch.factor(values_of(all)) + batch.solve(b, together, Operation::plain), 0);
  for (const int s : {3, 8}) {
    ASSERT_EQ(batch.factor(all[s].values), 0);
    ASSERT_EQ(batch.solve(part(b, s, n), single, Operation::plain), 0);
    EXPECT_EQ(single, part(together, s, n));
  }
}

TEST_P(Batches, ALongRowAndOneTriangleOfAHermitianMatrix) {
  Matrix lower{300};
  for (int i = 0; i < lower.order; ++i) {
    lower.add(i, i, i == 0 ? 200 : 2);
    lower.add(i, i, i == 0 ? 200 : 2);
    if (i > 0) lower.add(i, 0, random_.number());
  }
  Matrix whole = lower;
  for (std::size_t k = 0; k < lower.values.size(); ++k) {
    if (lower.rows[k] != lower.cols[k]) whole.add(lower.cols[k], lower.rows[k], std::conj(lower.values[k]));
  }
  CheckedBatch<Number> batch = new_batch();
  batch.analyze(lower.pattern().triangle_of(Pattern::Symmetry::hermitian));
  const Vector b = random_.vector(lower.order);
  Vector x(b.size());
  ASSERT_EQ(batch.factor(lower.values), 0);
  ASSERT_EQ(batch.solve(b, x, Operation::plain), 0);
  EXPECT_THAT(loners(batch), testing::IsEmpty());
  EXPECT_LE(relative_distance(x, Oracle(whole, b).x), 1e-14);
}

TEST_P(Batches, TheArraysMayLieOnTheGpuAndStayThere) {
  if (GetParam() == Hardware::cpu) GTEST_SKIP() << "this is for a GPU";
  const auto rt = make_runtime(GetParam());
  const Options options{.arrays_on_gpu = true};
  Devices<Number> devices(*rt, emulator::kernel_factory<Number>(GetParam()));
  const CallerArrays<Number> arrays(devices, options);
  std::vector<Matrix> all = near(cube(5), 9);
  const int n = all[0].order;
  const Vector b = random_.vector(9 * n);
  runtime::Buffer<Number, runtime::Space::device> values(*rt, 9 * all[0].values.size()), x(*rt, b.size());
  CheckedBatch<Number> batch = new_batch(rt, options);
  batch.analyze(all[0].pattern());
  for (const int round : {0, 1, 2}) {
    if (round == 2) std::ranges::fill(all[4].values, 0);
    arrays.fill({values.data(), values.size()}, rt->adopt(values_of(all)), 0, 0);
    arrays.fill({x.data(), x.size()}, rt->adopt(Vector(b)), 0, 0);
    const auto before = rt->counters().bytes_to_host;
    EXPECT_EQ(batch.factor({values.data(), values.size()}), round / 2);
    EXPECT_EQ(batch.solve({x.data(), x.size()}, {x.data(), x.size()}, Operation::adjoint), round / 2);
    if (round == 1) {
      EXPECT_LE(rt->counters().bytes_to_host - before, 9 * 32);
    }
    const Vector found =
        arrays.with_values({x.data(), x.size()}, [](auto own) { return Vector(own.begin(), own.end()); });
    EXPECT_LE(backward_error(all[8], part(b, 8, n), part(found, 8, n), Operation::adjoint), 1e-14);
    EXPECT_EQ(std::isnan(part(found, 4, n)[0].real()), round == 2);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Batches, testing::Values(Hardware::cpu, Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

}  // namespace
}  // namespace sluice::trial
