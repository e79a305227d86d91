// The public class: what it refuses, and what it leaves alone.
#include <gmock/gmock.h>

#include <algorithm>
#include <thread>

#include "any_solver.hpp"

namespace sluice::trial {
namespace {

using testing::HasSubstr;

Options on_cpu() {
  Options options;
  options.gpus = 0;
  options.threads = 2;
  return options;
}

std::vector<double> real_parts(const Vector& numbers) {
  std::vector<double> parts(numbers.size());
  std::ranges::transform(numbers, parts.begin(), [](Number number) { return number.real(); });
  return parts;
}

Solver<double> factored(const Matrix& a, Options options = on_cpu()) {
  Solver<double> solver(std::move(options));
  solver.analyze(a.pattern(), real_parts(a.values));
  solver.factor(real_parts(a.values));
  return solver;
}

TEST(Interface, OnlySymmetricFactorsHavePivotSigns) {
  const Matrix a = dense({{0, 1, 0}, {1, 0, 0}, {0, 0, -3}});
  Options options = on_cpu();
  options.form = Form::ldl;
  EXPECT_EQ(factored(a, options).pivot_signs(), (Inertia{1, 2, 0}));
  EXPECT_THAT(refusal(Failure::bad_input, [&] { Solver<double>(options).pivot_signs(); }), HasSubstr("analyze"));
  options.form = Form::lu;
  EXPECT_THAT(refusal(Failure::bad_input, [&] { factored(a, options).pivot_signs(); }), HasSubstr("L D L'"));
}

TEST(Interface, UnsortedAndDuplicateEntriesGiveTheSameBits) {
  const Matrix sorted = Random(1, Scalar::real64).matrix(Family::general, 50);
  Matrix split{sorted.order};
  for (int e = static_cast<int>(sorted.values.size()) * 2 - 1; e >= 0; --e) {
    const std::size_t k = e % sorted.values.size();
    split.add(sorted.rows[k], sorted.cols[k], sorted.values[k] / 2.0);
  }
  const std::vector<double> b(sorted.order, 1);
  std::vector<double> x(b.size());
  std::vector<double> y(b.size());
  factored(sorted).solve(b, x);
  factored(split).solve(b, y);
  EXPECT_EQ(x, y);
}

TEST(Interface, TheCallersArraysAreNeitherWrittenNorKept) {
  const Matrix original = Random(2, Scalar::real64).matrix(Family::badly_scaled, 50);
  auto a = std::make_unique<Matrix>(original);
  std::vector<double> values = real_parts(a->values);
  Solver<double> solver(on_cpu());
  solver.analyze(a->pattern(), values);
  solver.factor(values);
  EXPECT_EQ(values, real_parts(original.values));
  EXPECT_EQ(std::tie(a->rows, a->cols), std::tie(original.rows, original.cols));
  a.reset();
  std::ranges::fill(values, 0);

  std::vector<double> b(original.order, 1);
  std::vector<double> x(b.size());
  solver.solve(b, x);
  EXPECT_THAT(b, testing::Each(1));
  EXPECT_LE(backward_error(original, {b.begin(), b.end()}, {x.begin(), x.end()}), 1e-14);
}

TEST(Interface, BadArgumentsAreNamed) {
  const Matrix a = dense({{2, 1}, {1, 2}});
  std::vector<double> v(4, 1);
  Solver<double> fresh(on_cpu());
  EXPECT_THAT(refusal(Failure::bad_input, [&] { fresh.factor(v); }), HasSubstr("analyze"));

  Solver<double> solver = factored(a);
  const std::span<double> all(v);
  EXPECT_THAT(refusal(Failure::bad_input, [&] { solver.solve(all.first(3), all.first(3)); }), HasSubstr("multiple"));
  EXPECT_THAT(refusal(Failure::bad_input, [&] { solver.solve(all, all.first(2)); }), HasSubstr("x has 2"));
  EXPECT_THAT(refusal(Failure::bad_input, [&] { solver.solve(all.first(2), all.subspan(1, 2)); }),
              HasSubstr("overlaps"));
  v[3] = NAN;
  EXPECT_THAT(refusal(Failure::bad_input, [&] { solver.solve(v, v); }), HasSubstr("side 1 is not finite in row 1"));
  EXPECT_EQ(v[0], 1);
  EXPECT_THAT(refusal(Failure::bad_input, [&] { solver.refactor(v); }), HasSubstr("row 1"));

  Options options = on_cpu();
  options.pivot_threshold = NAN;
  EXPECT_THAT(refusal(Failure::bad_input, [&] { factored(a, options); }), HasSubstr("threshold"));
}

TEST(Interface, AnUnreachableToleranceLeavesTheBestSolution) {
  const Matrix a = cube(5);
  Options options = on_cpu();
  options.tolerance = 1e-30;
  Solver<double> solver = factored(a, options);
  const Vector b = Random(3, Scalar::real64).vector(a.order);
  std::vector<double> x = real_parts(b);
  EXPECT_THAT(refusal(Failure::inaccurate, [&] { solver.solve(x, x); }), HasSubstr("in row"));
  EXPECT_LE(backward_error(a, b, {x.begin(), x.end()}), 1e-15);
  EXPECT_GT(solver.accuracy().componentwise_error, 1e-30);
  EXPECT_EQ(solver.accuracy().refactorizations, 1);
}

TEST(Interface, ACancelledFactorizationCanBeRepeated) {
  const Matrix a = cube(8);
  bool go_on = false;
  Options options = on_cpu();
  options.progress = [&](const Progress& progress) { return go_on && progress.flops_done <= progress.flops_total; };
  const auto solver = make_solver(Hardware::cpu, emulator::make_runtime(Hardware::cpu), Scalar::real64, options);
  solver->analyze(a);
  EXPECT_THAT(refusal(Failure::cancelled, [&] { solver->factor(a); }), HasSubstr("cancelled"));
  go_on = true;
  solver->refactor(a);
  EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
}

TEST(Interface, SolversOnSeveralThreadsShareARuntime) {
  const auto runtime = emulator::make_runtime(Hardware::cpu, {.workers = 3});
  std::vector<std::jthread> threads;
  for (const int side : {6, 7, 8}) {
    threads.emplace_back([&runtime, side] {
      const Matrix a = cube(side);
      Options options;
      options.block_size = 16;
      const auto solver = make_solver(Hardware::cpu, runtime, Scalar::real64, options);
      solver->analyze(a);
      for (int round = 0; round < 5; ++round) {
        solver->refactor(a);
        EXPECT_LE(error_of_a_solve(*solver, a), 1e-14);
      }
    });
  }
}

TEST(Interface, TheDensityAddsUpToTheFactors) {
  Options options = on_cpu();
  options.block_size = 100;
  Solver<double> solver = factored(cube(6), options);
  double entries = 0;
  for (const float share : solver.factor_density(12)) entries += share * 18.0 * 18.0;
  EXPECT_NEAR(entries, static_cast<double>(solver.statistics().forecast.factor_entries), 0.1);
}

}  // namespace
}  // namespace sluice::trial
