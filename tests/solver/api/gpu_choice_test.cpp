// Whether a GPU factors, on cards that are slow or cannot run the kernels.
#include "api/gpu_choice.hpp"

#include <gmock/gmock.h>

#include "any_solver.hpp"
#include "api/checked_solver.hpp"

namespace sluice::trial {
namespace {

using testing::HasSubstr;

class GpuChoices : public testing::Test {
 protected:
  static constexpr runtime::GpuRates h200{model::h200_flops, model::h200_flops, model::h200_bytes};
  static constexpr runtime::GpuRates rtx_a4000{0.3e12, 19e12, 448e9};
  static constexpr Workload large{1e13, 1'000'000'000, 1'000'000};

  void install(runtime::GpuRates rates) {
    gpus = std::make_shared<support::SimulatedGpus>(support::SimulatedGpus::Options{.rates = rates});
    rt = std::make_shared<runtime::Runtime>(runtime::Config{.workers = 1, .backend = gpus});
  }
  GpuChoice choose(int threads, GpuProbe probe = nullptr, const Workload& work = large) {
    return choose_gpus(*rt, work, options.precision == Precision::mixed, options, {threads, true}, probe);
  }

  std::shared_ptr<support::SimulatedGpus> gpus;
  std::shared_ptr<runtime::Runtime> rt;
  Options options;
};

TEST_F(GpuChoices, TheModelsOwnCardKeepsItsRatesAndNeedsNoNote) {
  install(h200);
  const GpuChoice choice = choose(64);
  EXPECT_EQ(choice.gpus, 1);
  EXPECT_EQ(choice.note, "");
  EXPECT_DOUBLE_EQ(predicted_factor_seconds(large, choice.machine), predicted_factor_seconds(large, {64, true}));
}

TEST_F(GpuChoices, SmallWorkStartsNoGpu) {
  install(h200);
  EXPECT_EQ(choose(4, nullptr, {1e6, 10'000, 1000}).gpus, 0);
  EXPECT_THAT(gpus->calls(), testing::IsEmpty());
}

TEST_F(GpuChoices, AWorkstationCardLosesToManyCoresUnlessThePrecisionIsMixed) {
  install(rtx_a4000);
  EXPECT_EQ(choose(2).gpus, 1);
  EXPECT_THAT(choose(2).note, testing::StartsWith("mixed precision should be quicker"));
  EXPECT_EQ(choose(16).gpus, 0);
  EXPECT_THAT(choose(16).note, testing::AllOf(HasSubstr("the CPU factors"), HasSubstr("mixed precision")));
  options.precision = Precision::mixed;
  EXPECT_EQ(choose(16).gpus, 1);
  EXPECT_EQ(choose(16).note, "");
  options = {.placement = Placement::gpu};
  EXPECT_EQ(choose(16).gpus, 1);
}

TEST_F(GpuChoices, AFailedProbeLeavesTheWorkToTheCpuUnlessAGpuWasAskedFor) {
  const GpuProbe no_cublas = [] { return std::string("cannot load cuBLAS"); };
  install(h200);
  const GpuChoice choice = choose(4, no_cublas);
  EXPECT_EQ(choice.gpus, 0);
  EXPECT_FALSE(choice.machine.gpu);
  EXPECT_THAT(choice.note, HasSubstr("simulated GPU: cannot load cuBLAS"));
  options.gpus = 1;
  EXPECT_THAT(refusal(Failure::device, [&] { choose(4, no_cublas); }), HasSubstr("cannot load cuBLAS"));
}

TEST_F(GpuChoices, ASolverWhoseGpuDoesNotStartSolvesAndSaysWhy) {
  install(h200);
  gpus->fail_after(0);
  const Matrix a = cube(16);
  std::vector<double> values;
  for (const Number& value : a.values) values.push_back(value.real());
  options.expected_factorizations = 1000;
  CheckedSolver<double> solver(rt, options, {emulator::make_kernels<double>}, nullptr);
  solver.analyze(a.pattern(), values);
  solver.factor(values, false);
  std::vector<double> x(a.order, 1.0);
  solver.solve(x, x, Operation::plain);
  EXPECT_LE(solver.accuracy().componentwise_error, 1e-14);
  EXPECT_EQ(solver.statistics().gpus, 0);
  EXPECT_THAT(solver.statistics().gpu_note, HasSubstr("does not start"));

  options.placement = Placement::gpu;
  EXPECT_THAT(refusal(Failure::device, [&] { choose(4); }), HasSubstr("does not start"));
}

TEST_F(GpuChoices, AGpuThatIsRunningTakesWorkThatWouldNotPayForItsStart) {
  install(h200);
  constexpr Workload medium{2e9, 2'000'000, 20'000};
  EXPECT_EQ(choose(1, nullptr, medium).gpus, 0);
  rt->start_gpus();
  EXPECT_EQ(choose(1, nullptr, medium).gpus, 1);
  EXPECT_EQ(choose(1, nullptr, {1e6, 10'000, 1000}).gpus, 0);
}

TEST_F(GpuChoices, ASolverMovesToTheGpuAfterTheSameNumberOfFactorizationsEachTime) {
  const Matrix a = cube(13);
  std::vector<double> values;
  for (const Number& value : a.values) values.push_back(value.real());
  const auto factorizations_on_cpu = [&](int most) {
    install(h200);
    CheckedSolver<double> solver(rt, options, {emulator::make_kernels<double>}, nullptr);
    solver.analyze(a.pattern(), values);
    int done = 0;
    for (solver.factor(values, false); solver.statistics().gpus == 0 && ++done < most;) solver.factor(values, true);
    const Vector b(a.order, 1.0);
    std::vector<double> x(a.order, 1.0);
    solver.solve(x, x, Operation::plain);
    Vector residual = b;
    for (std::size_t e = 0; e < values.size(); ++e) residual[a.rows[e]] -= values[e] * x[a.cols[e]];
    for (const Number& r : residual) EXPECT_LE(std::abs(r), 1e-11);
    return done;
  };
  const int first = factorizations_on_cpu(2000);
  EXPECT_THAT(first, testing::AllOf(testing::Gt(10), testing::Lt(2000)));
  if (SLUICE_SANITIZED) return;  // The rest repeats that work.
  EXPECT_EQ(factorizations_on_cpu(2000), first);
  options.placement = Placement::cpu;
  EXPECT_EQ(factorizations_on_cpu(first + 2), first + 2);
}

TEST(GpuProbes, AContextOfTheProcessIsNoticedByAnotherRuntime) {
  if (runtime::describe().gpus.empty()) GTEST_SKIP() << "there is no GPU";
  runtime::Runtime first;
  ASSERT_GT(first.gpus(), 0);
  EXPECT_EQ(first.gpu_warmth(), runtime::GpuWarmth::started);
  EXPECT_EQ(runtime::Runtime().gpu_warmth(), runtime::GpuWarmth::in_process);
}

TEST(GpuProbes, ARealGpuPassesAndTellsItsRates) {
  if (runtime::describe().gpus.empty()) GTEST_SKIP() << "there is no GPU";
  runtime::Runtime rt;
  EXPECT_EQ(gpu_problem(rt, probe_for(rt)), "");
  const runtime::GpuRates rates = rt.gpu_rates(0);
  EXPECT_THAT(rates.single_flops, testing::AllOf(testing::Gt(1e11), testing::Lt(1e15)));
  EXPECT_THAT(rates.single_flops / rates.double_flops, testing::AllOf(testing::Ge(1), testing::Le(128)));
  EXPECT_THAT(rates.bytes, testing::AllOf(testing::Gt(1e10), testing::Lt(1e14)));
}

}  // namespace
}  // namespace sluice::trial
