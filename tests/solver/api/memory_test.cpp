// Limits, paging, and a driver that fails.
#include <gmock/gmock.h>

#include "any_solver.hpp"
#include "api/checked_solver.hpp"

namespace sluice::trial {
namespace {

using support::SimulatedGpus;

TEST(Memory, SizesPast32BitsAreForecastAndRefused) {
  Matrix a{70'000};  // an arrow that points the wrong way fills in completely
  for (int i = 0; i < a.order; ++i) {
    a.add(i, i, 4);
    if (i > 0) a.add(i, 0, 1e-6);
    if (i > 0) a.add(0, i, 1e-6);
  }
  Options options;
  options.form = Form::lu;
  options.ordering = Ordering::natural;
  options.memory_limit = std::int64_t{1} << 30;
  const auto solver = make_solver(Hardware::cpu, emulator::make_runtime(Hardware::cpu), Scalar::real64, options);
  solver->analyze(a);
  const Forecast& forecast = solver->statistics().forecast;
  EXPECT_EQ(forecast.factor_entries, 4'900'000'000);
  EXPECT_NEAR(static_cast<double>(forecast.peak_host_bytes), 39.2e9, 0.4e9);
  EXPECT_THAT(refusal(Failure::out_of_memory, [&] { solver->factor(a); }), testing::ContainsRegex("needs 37[0-9]{3}"));
}

class GpuMemory : public emulator::HardwareTest {
 protected:
  static Matrix problem() { return cube(GetParam() == Hardware::simulated ? 14 : 40); }
};

TEST_P(GpuMemory, FactorsLargerThanTheDeviceArePaged) {
  const Matrix a = problem();
  const auto roomy = make_solver(GetParam(), make_runtime(GetParam()));
  roomy->analyze(a);
  const std::int64_t limit =
      roomy->statistics().forecast.factor_entries * 8 / (GetParam() == Hardware::simulated ? 2 : 4);

  const auto runtime = make_runtime(GetParam(), {.gpu_memory_limit = limit});
  const auto solver = make_solver(GetParam(), runtime);
  solver->analyze(a);
  solver->factor(a);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
  EXPECT_LE(solver->accuracy().refinement_steps, 1);
  EXPECT_GT(runtime->counters().evictions, 0);
  EXPECT_LE(runtime->counters().peak_device_slab_bytes, limit);
}

TEST_P(GpuMemory, LaterFactorizationsPinNothing) {
  const Matrix a = cube(GetParam() == Hardware::simulated ? 6 : 40);
  const auto runtime = make_runtime(GetParam());
  const auto solver = make_solver(GetParam(), runtime);
  solver->analyze(a);
  std::int64_t pins = 0;
  for (int round = 0; round < 10; ++round) {
    solver->refactor(a);
    EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
    if (round == 0) pins = runtime->counters().pins;
  }
  EXPECT_GT(pins, 0);
  EXPECT_EQ(runtime->counters().pins, pins);
}

TEST_P(GpuMemory, SolvesOfAnyWidthFollowRefactorizations) {
  Matrix a = cube(5);
  Options options;
  options.block_size = 16;
  const auto runtime = make_runtime(GetParam());
  const auto solver = make_solver(GetParam(), runtime, Scalar::real64, options);
  solver->analyze(a);
  for (const int columns : {1, 1, 1, 9, 1, 2, 2}) {
    for (Number& value : a.values) value *= 1.5;
    solver->refactor(a);
    EXPECT_LE(error_of_a_solve(*solver, a, columns), 1e-14);
    EXPECT_EQ(solver->accuracy().refinement_steps, 0);
  }
}

TEST_P(GpuMemory, TheCallersArraysMayLieOnTheGpu) {
  using DeviceVector = runtime::Buffer<Number, runtime::Space::device>;
  const auto rt = make_runtime(GetParam());
  Devices<Number> devices(*rt, emulator::kernel_factory<Number>(GetParam()));
  Options options;
  options.arrays_on_gpu = true;
  const CallerArrays<Number> arrays(devices, options);
  std::vector<DeviceVector> buffers;
  const auto upload = [&](const Vector& numbers) {
    const std::span<Number> array(buffers.emplace_back(*rt, numbers.size()).data(), numbers.size());
    arrays.fill(array, rt->adopt(Vector(numbers)), 0, 0);
    return array;
  };
  const auto download = [&](std::span<const Number> array) {
    return arrays.with_values(array, [](auto numbers) { return Vector(numbers.begin(), numbers.end()); });
  };

  Random random(1, Scalar::complex64);
  const Matrix a = random.matrix(Family::general, 40);
  const Vector b = random.vector(2 * a.order);
  for (const Placement placement : {Placement::gpu, Placement::cpu}) {
    options.placement = placement;
    CheckedSolver<Number> solver(rt, options, emulator::kernel_factory<Number>(GetParam()));
    EXPECT_THAT(refusal(Failure::bad_input, [&] { solver.analyze(a.pattern(), a.values); }),
                testing::HasSubstr("host memory"));
    solver.analyze(a.pattern(), upload(a.values));
    solver.factor(upload(a.values), false);
    const std::span<Number> x = upload(Vector(b.size()));
    solver.solve(upload(b), x);
    EXPECT_LE(backward_error(a, b, download(x)), 1e-14);
    const std::span<Number> both = upload(b);
    solver.solve(both, both, Operation::adjoint);
    EXPECT_LE(backward_error(a, b, download(both), Operation::adjoint), 1e-14);
  }
}

TEST_P(GpuMemory, ValuesOnTheGpuStayThereAndAreStillTested) {
  const auto rt = make_runtime(GetParam());
  const Options options{.placement = Placement::gpu, .arrays_on_gpu = true};
  Devices<Number> devices(*rt, emulator::kernel_factory<Number>(GetParam()));
  const CallerArrays<Number> arrays(devices, options);
  Matrix a = Random(1, Scalar::complex64).matrix(SymmetricFamily::definite, 100, true);
  const Vector b = Random(2, Scalar::complex64).vector(2 * a.order);
  runtime::Buffer<Number, runtime::Space::device> value_buffer(*rt, a.values.size()), x_buffer(*rt, b.size());
  const std::span<Number> values(value_buffer.data(), a.values.size()), x(x_buffer.data(), b.size());
  CheckedSolver<Number> solver(rt, options, emulator::kernel_factory<Number>(GetParam()));
  const auto bytes_to_host_in_a_round = [&] {
    arrays.fill(values, rt->adopt(Vector(a.values)), 0, 0);
    arrays.fill(x, rt->adopt(Vector(b)), 0, 0);
    const auto before = rt->counters().bytes_to_host;
    solver.factor(values, true);
    solver.solve(x, x, Operation::adjoint);
    const auto bytes = rt->counters().bytes_to_host - before;
    const Vector found = arrays.with_values(x, [](auto own) { return Vector(own.begin(), own.end()); });
    EXPECT_LE(backward_error(a, b, found, Operation::adjoint), 1e-14);
    return bytes;
  };
  arrays.fill(values, rt->adopt(Vector(a.values)), 0, 0);
  solver.analyze(a.pattern(), values);
  EXPECT_LT(bytes_to_host_in_a_round(), a.order * sizeof(Number));
  for (Number& value : a.values) value *= -2;
  EXPECT_LT(bytes_to_host_in_a_round(), a.order * sizeof(Number));
  EXPECT_EQ(solver.form(), Form::cholesky);

  const auto off_diagonal = std::ranges::mismatch(a.rows, a.cols).in1 - a.rows.begin();
  a.values[off_diagonal] *= 1 + 1e-9;
  bytes_to_host_in_a_round();
  EXPECT_EQ(solver.form(), Form::lu);
  a.values[off_diagonal] = NAN;
  EXPECT_THAT(refusal(Failure::bad_input, bytes_to_host_in_a_round), testing::HasSubstr("is NaN"));
}

TEST_P(GpuMemory, ADiagonalOnTheGpuIsJudgedAsOnTheHost) {
  const auto rt = make_runtime(GetParam());
  Devices<Number> devices(*rt, emulator::kernel_factory<Number>(GetParam()));
  const SparseRows pattern{{0, 2, 3, 5}, {0, 2, 1, 0, 2}};
  const Scaling scaling{{1, 0, -1}, {1, 0, -1}};
  StoredMatrix<Number> matrix(*rt, pattern);
  const auto signs = [&](Vector values) {
    EXPECT_TRUE(matrix.gather_on_gpu(devices, {}, rt->adopt(std::move(values))));
    const DiagonalSigns found = matrix.diagonal_signs(scaling);
    return std::tuple(found.misfit, found.least, found.negative);
  };
  EXPECT_EQ(signs({1, 7, 8, 7, 2}), std::tuple(none, 0.5, false));
  EXPECT_EQ(signs({-1, 7, -2, 7, -16}), std::tuple(none, 2.0, true));
  EXPECT_EQ(signs({1, 7, -8, 7, 0}), std::tuple(1, 0.0, false));
  EXPECT_EQ(signs({0, 7, 8, 7, 2}), std::tuple(0, 0.0, false));
}

INSTANTIATE_TEST_SUITE_P(On, GpuMemory, testing::Values(Hardware::simulated, Hardware::cuda), emulator::hardware_name);

TEST(Memory, EachDriverCallFailsInTurn) {
  const Matrix a = Random(1, Scalar::real64).matrix(Family::zero_diagonal, 24);
  Options options;
  options.block_size = 8;
  int failures = 0;
  for (bool failed = true; failed; ++failures) {
    SCOPED_TRACE(failures);
    const auto gpus = std::make_shared<SimulatedGpus>();
    {
      const auto runtime = emulator::make_runtime(Hardware::simulated, {.workers = 2, .backend = gpus});
      ASSERT_EQ(runtime->gpus(), 1);
      const auto solver = make_solver(Hardware::simulated, runtime, Scalar::real64, options);
      const auto run = [&] {
        solver->analyze(a.tamed());
        solver->factor(a);
        EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
      };
      gpus->fail_after(failures);
      try {
        run();
      } catch (const Error& error) {
        EXPECT_TRUE(error.failure() == Failure::out_of_memory || error.failure() == Failure::device) << error.what();
        if (error.failure() == Failure::out_of_memory) run();
      }
      failed = gpus->has_failed_a_call();
    }
    int held = 0;
    for (const SimulatedGpus::Call& call : gpus->calls()) held += call.takes ? 1 : -1;
    EXPECT_EQ(held, 0);
  }
  EXPECT_GT(failures, 2);
}

}  // namespace
}  // namespace sluice::trial
