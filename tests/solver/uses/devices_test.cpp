// What is done with factors, for those of every schedule and device.
#include "solver/uses/judges.hpp"

namespace sluice::trial {
namespace {

class Uses : public emulator::HardwareTest {
 protected:
  static std::shared_ptr<runtime::Runtime> runtime() { return make_runtime(GetParam(), {.workers = 2}); }

  static void for_each_case(const std::function<void(const Case&)>& body) {
    for (unsigned seed = 0; seed < (GetParam() == Hardware::simulated ? 4 : 16) && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      body(Case(seed, GetParam()));
    }
  }

  static void for_each_solver(const std::function<void(Extended&, const Matrix&)>& body) {
    for_each_case([&](const Case& given) {
      Extended solver(runtime(), given.options, kernels_for(GetParam()));
      given.factor(solver);
      body(solver, given.a);
    });
  }

  static DenseMatrix dense_from(const CscMatrix<Number>& matrix) {
    DenseMatrix dense{count(matrix.starts) - 1};
    for (int j = 0; j < dense.order; ++j) {
      for (Offset k = matrix.starts[j]; k < matrix.starts[j + 1]; ++k) dense(matrix.rows[k], j) = matrix.values[k];
    }
    return dense;
  }
};

TEST_P(Uses, ApplyAndSavedFactorsInvertTheMatrix) {
  for_each_solver([](Extended& solver, const Matrix& a) {
    expect_inverse_operator(solver, a);
    expect_saved_factors_to_load_on_a_cpu(solver, a);
  });
}

TEST_P(Uses, TheTrianglesMultiplyToTheMatrix) {
  for_each_solver([](Extended& solver, const Matrix& a) {
    const Triangles<Number> found = solver.triangles();
    DenseMatrix l = dense_from(found.lower), u = dense_from(found.upper), product{a.order};
    for (int e = 0; e < a.order * a.order; ++e) {
      const int i = found.row_places[e % a.order], j = found.col_places[e / a.order];
      for (int k = 0; k <= std::min(i, j); ++k) product.values[e] += (k == i ? 1 : l(i, k)) * u(k, j);
    }
    EXPECT_LE(relative_distance(product.values, dense_of(a).values), 1e-11);
  });
}

TEST_P(Uses, AGpuKeepsAWeakerPlannedPivotUnlessAThresholdIsGiven) {
  const auto keeps = [](double pivot, double threshold) {
    const Matrix a = dense({{pivot, 0.5}, {1, 1}});
    Extended solver(runtime(),
                    {.placement = GetParam() == Hardware::cpu ? Placement::cpu : Placement::gpu,
                     .ordering = Ordering::natural,
                     .pivot_threshold = threshold},
                    kernels_for(GetParam()));
    solver.analyze(a.pattern(), dense({{1, 0.5}, {0.25, 1}}).values);
    solver.factor(a.values, false);
    expect_inverse_operator(solver, a, 1e-12);
    return solver.triangles().row_places[0] == 0;
  };
  EXPECT_EQ(keeps(0.003, Options{}.pivot_threshold), GetParam() != Hardware::cpu);
  EXPECT_FALSE(keeps(0.0003, Options{}.pivot_threshold));
  EXPECT_FALSE(keeps(0.003, 0.009));
}

TEST_P(Uses, SelectedEntriesAndChosenRowsAreThoseOfTheInverse) {
  for_each_solver([](Extended& solver, const Matrix& a) {
    DenseMatrix z = inverse_of(dense_of(a)), selected{a.order};
    for (std::size_t k = 0; k < a.rows.size(); ++k) selected(a.cols[k], a.rows[k]) = z(a.cols[k], a.rows[k]);
    EXPECT_LE(relative_distance(dense_from(solver.selected_inverse()).values, selected.values), 1e-9);

    const std::vector<int> starts = {0, 1, 2, 2, 3}, sides = {7, 0, 20}, rows = {5, 1};
    const Vector values(3, Number(0, 1));
    for (const Operation operation : {Operation::plain, Operation::transpose, Operation::adjoint}) {
      Vector expected, x(8);
      for (const int j : {7, 0, none, 20}) {
        for (const int i : rows) {
          const Number entry = j == none ? 0 : operation == Operation::plain ? z(i, j) : z(j, i);
          expected.push_back(values[0] * kernels::conjugate_if(operation == Operation::adjoint, entry));
        }
      }
      solver.solve_rows({starts, sides, values}, rows, x, {operation});
      for (int k = 0; k < 8; ++k) EXPECT_LE(std::abs(x[k] - expected[k]), 1e-9 * (1 + std::abs(expected[k])));
    }
  });
}

TEST_P(Uses, TheSchurComplementIsThatOfDenseAlgebra) {
  const auto rt = runtime();
  Devices<Number> devices(*rt, kernels_for(GetParam()));
  for_each_case([&](const Case& given) { expect_schur_complement(given, devices, nullptr); });
  for (const unsigned seed : {0, 1})
    expect_singular_interior_to_be_named(Case(seed, GetParam()).options, devices, nullptr);
}

TEST_P(Uses, FactorsInSinglePrecisionApplyAndAreSaved) {
  Case given(1, GetParam());
  given.options.precision = Precision::mixed;
  Extended solver(runtime(), given.options, kernels_for(GetParam()));
  given.factor(solver);
  ASSERT_TRUE(solver.statistics().mixed_precision);
  expect_inverse_operator(solver, given.a, 1e-3);
  expect_saved_factors_to_load_on_a_cpu(solver, given.a, 1e-3);
}

TEST_P(Uses, HalfSolvesMakeAWholeOne) {
  const Case given(1, GetParam());  // it is Hermitian and definite
  Extended solver(runtime(), given.options, kernels_for(GetParam()));
  Matrix a = given.a;
  const double sign = std::copysign(1.0, dense_of(a)(0, 0).real());
  for (Number& value : a.values) value *= sign;
  solver.analyze(a.pattern(), a.values);
  solver.factor(a.values, false);
  const Vector x = Random(1, Scalar::complex64).vector(2 * a.order);
  Vector found = a.times(x);
  solver.solve_half(found, found, Operation::plain);
  solver.solve_half(found, found, Operation::adjoint);
  EXPECT_LE(relative_distance(found, x), 1e-11);
}

TEST_P(Uses, AFloatingChainGetsTheSolutionOfLeastNorm) {
  Matrix a{30};
  for (int i = 1; i < a.order; ++i) {
    for (const auto& [p, q] : {std::pair(i, i - 1), {i - 1, i}})
      a.add(p, p, 2 + std::sin(i)), a.add(p, q, -2 - std::sin(i));
  }
  for (const unsigned seed : {0, 1}) {
    Options options = Case(seed, GetParam()).options;
    options.singular = Singular::solve;
    Extended solver(runtime(), options, kernels_for(GetParam()));
    solver.analyze(a.pattern(), a.values);
    solver.factor(a.values, false);
    EXPECT_EQ(solver.rank(), 29);
    Vector x(a.order);
    for (int i = 0; i < a.order; ++i) x[i] = i - 14.5;
    Vector found = a.times(x);
    solver.solve(found, found, {});
    EXPECT_LE(relative_distance(found, x), 1e-12);
  }
}

TEST_P(Uses, LeadingDimensionsLeaveTheGapsAlone) {
  const Case given(0, GetParam());
  Extended solver(runtime(), given.options, kernels_for(GetParam()));
  given.factor(solver);
  const int n = given.a.order;
  const Vector x = Random(1, Scalar::complex64).vector(2 * n);
  Vector b = given.a.times(x), expected = x;
  b.insert(b.begin() + n, 3, NAN);
  expected.insert(expected.begin() + n, 1, 7);
  Vector solved(2 * n + 1, 7), applied = solved;
  solver.solve(b, solved, {.b_stride = n + 3, .x_stride = n + 1});
  solver.apply(b, applied, {.b_stride = n + 3, .x_stride = n + 1});
  EXPECT_LE(relative_distance(solved, expected) + relative_distance(applied, expected), 1e-9);
  EXPECT_THAT(refusal(Failure::bad_input, [&] { solver.apply(b, applied, {.b_stride = n - 1}); }),
              testing::HasSubstr("leading dimension of b"));
}

TEST_P(Uses, ApplyTakesArraysOnTheGpu) {
  if (GetParam() == Hardware::cpu) GTEST_SKIP() << "it needs a GPU";
  const auto rt = runtime();
  Case given(0, GetParam());
  given.options.arrays_on_gpu = true;
  Devices<Number> devices(*rt, kernels_for(GetParam()));
  const CallerArrays<Number> arrays(devices, given.options);
  std::vector<runtime::Buffer<Number, runtime::Space::device>> buffers;
  const auto upload = [&](const Vector& numbers) {
    const std::span<Number> array(buffers.emplace_back(*rt, numbers.size()).data(), numbers.size());
    arrays.fill(array, rt->adopt(Vector(numbers)), 0, 0);
    return array;
  };
  Extended solver(rt, given.options, kernels_for(GetParam()));
  solver.analyze(given.a.pattern(), upload(given.a.values));
  solver.factor(upload(given.a.values), false);
  const Vector x = Random(1, Scalar::complex64).vector(2 * given.a.order);
  for (const Operation operation : {Operation::plain, Operation::adjoint}) {
    for (const bool checked : {false, true}) {
      const std::span<Number> found = upload(given.a.times(x, operation));
      checked ? void(solver.solve(found, found, {operation, 1e-10})) : solver.apply(found, found, {operation});
      const auto distance = [&](auto numbers) { return relative_distance({numbers.begin(), numbers.end()}, x); };
      EXPECT_LE(arrays.with_values(found, distance), 1e-8);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Uses, testing::Values(Hardware::cpu, Hardware::simulated, Hardware::cuda),
                         emulator::hardware_name);

}  // namespace
}  // namespace sluice::trial
