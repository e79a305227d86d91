// Dense answers for what is done with factors, and the checks that the tests on devices and on ranks share.
#pragma once

#include <gmock/gmock.h>

#include "solver/api/any_solver.hpp"
#include "uses/extended_solver.hpp"
#include "uses/schur_complement.hpp"

namespace sluice::trial {

using Extended = ExtendedSolver<Number>;

struct DenseMatrix {
  int order;
  Vector values = Vector(square(order));

  Number& operator()(int i, int j) { return values[i + Offset{j} * order]; }
};

inline DenseMatrix dense_of(const Matrix& a) {
  DenseMatrix dense{a.order};
  for (std::size_t k = 0; k < a.values.size(); ++k) dense(a.rows[k], a.cols[k]) += a.values[k];
  return dense;
}

/// By Gauss and Jordan, with partial pivoting.
inline DenseMatrix inverse_of(DenseMatrix a) {
  DenseMatrix z{a.order};
  for (int k = 0; k < a.order; ++k) z(k, k) = 1;
  for (int k = 0; k < a.order; ++k) {
    int p = k;
    for (int i = k; i < a.order; ++i) p = std::abs(a(i, k)) > std::abs(a(p, k)) ? i : p;
    const Number pivot = a(p, k);
    for (DenseMatrix* both : {&z, &a}) {
      for (int j = 0; j < a.order; ++j) std::swap((*both)(k, j), (*both)(p, j) /= pivot);
    }
    for (int i = 0; i < a.order; ++i) {
      const Number share = i == k ? 0 : a(i, k);
      for (int j = 0; j < a.order && share != 0.0; ++j) z(i, j) -= share * z(k, j), a(i, j) -= share * a(k, j);
    }
  }
  return z;
}

inline KernelFactory<Number> kernels_for(Hardware hardware) {
  return {emulator::kernel_factory<Number>(hardware), emulator::kernel_factory<std::complex<float>>(hardware)};
}

/// A matrix that delays pivots or has pairs, in each form by turns, and options that reach every schedule.
struct Case {
  Matrix a;
  Options options;

  Case(unsigned seed, Hardware hardware) {
    Random random(seed, Scalar::complex64);
    const int order = 24 + random.below(hardware == Hardware::simulated ? 16 : 50);
    a = seed % 2 == 0
            ? random.matrix(std::array{Family::zero_diagonal, Family::grid, Family::saddle_point}[seed / 2 % 3], order)
            : random.matrix(static_cast<SymmetricFamily>(seed / 2 % symmetric_families), order, seed % 3 != 0);
    options.form = seed % 2 == 0 ? Form::lu : Form::ldl;
    options.block_size = std::array{4, 9, 16}[random.below(3)];
    options.pivot_threshold = 0.25;
    options.placement = hardware == Hardware::cpu ? Placement::cpu : Placement::gpu;
  }

  /// The plan is made for other values, so that pivots have to move.
  void factor(Extended& solver) const {
    solver.analyze(a.pattern(), plans_for_itself() ? a.values : a.tamed(options.form == Form::ldl).values);
    solver.factor(a.values, false);
  }

 private:
  bool plans_for_itself() const { return a.order % 3 == 0; }
};

/// No refinement may hide a wrong factor.
inline void expect_inverse_operator(Extended& solver, const Matrix& a, double tolerance = 1e-8) {
  const Vector x = Random(1, Scalar::complex64).vector(3 * a.order);
  for (const Operation operation : {Operation::plain, Operation::transpose, Operation::adjoint}) {
    Vector found = a.times(x, operation);
    solver.apply(found, found, {operation});
    EXPECT_LE(relative_distance(found, x), tolerance);
  }
}

inline void expect_saved_factors_to_load_on_a_cpu(Extended& solver, const Matrix& a, double tolerance = 1e-8) {
  std::vector<std::byte> bytes;
  solver.save([&](std::span<const std::byte> more) { append(bytes, more); });
  Extended loaded(make_runtime(Hardware::cpu, {.workers = 1}), {}, kernels_for(Hardware::cpu));
  loaded.load(stored::memory_source(bytes));
  expect_inverse_operator(loaded, a, tolerance);
  EXPECT_EQ(loaded.form(), solver.form());
  EXPECT_EQ(loaded.statistics().factor_entries, solver.statistics().factor_entries);
  EXPECT_TRUE(loaded.has_matrix(a.pattern(), a.values));
}

/// The matrix of the case is the interior, and some more unknowns are coupled to it at random.
inline void expect_schur_complement(const Case& given, Devices<Number>& devices, distributed::Team* team) {
  constexpr int kept = 11;
  const int n = given.a.order;
  const bool symmetric = given.options.form == Form::ldl;
  DenseMatrix interior = dense_of(given.a);
  bool hermitian = symmetric;
  for (int k = 0; k < n * n; ++k) hermitian = hermitian && interior(k % n, k / n) == std::conj(interior(k / n, k % n));
  Random random(n, Scalar::complex64);
  Matrix a = given.a;
  a.order += kept;
  std::vector<int> keep;
  for (int i = a.order - 1; i >= n; keep.push_back(i--)) {
    for (int k = 0; k < 4 && i > n; ++k) {  // the last one kept has an empty row and column
      const int j = random.below(i);
      const Number value = random.number();
      a.add(i, j, value);
      a.add(j, i, symmetric ? kernels::conjugate_if(hermitian, value) : random.number());
    }
  }
  DenseMatrix whole = dense_of(a);
  DenseMatrix z = inverse_of(interior);
  Vector expected;
  for (const int j : keep) {
    for (const int i : keep) {
      Number& entry = expected.emplace_back(whole(i, j));
      for (int k = 0; k < n * n; ++k) {
        if (whole(i, k % n) != 0.0) entry -= whole(i, k % n) * z(k % n, k / n) * whole(k / n, j);
      }
    }
  }
  SchurComplement<Number> schur(devices, team, given.options, a.pattern(), a.values, keep);
  for (int round = 0; round < 2; ++round) {
    Accuracy accuracy;
    schur.factor(a.values, accuracy);
    EXPECT_EQ(accuracy.refactorizations, 0);
    EXPECT_LE(relative_distance({schur.matrix().begin(), schur.matrix().end()}, expected), 1e-9);
  }
  const Vector x = random.vector(a.order);
  Vector b = a.times(x), kept_x, g(kept), expected_g(kept);
  for (const int i : keep) kept_x.push_back(x[i]);
  for (int k = 0; k < kept * kept; ++k) expected_g[k % kept] += expected[k] * kept_x[k / kept];
  Accuracy accuracy;
  schur.condense(b, g, accuracy);
  EXPECT_LE(relative_distance(g, expected_g), 1e-9);
  schur.expand(b, kept_x, b, accuracy);
  EXPECT_LE(relative_distance(b, x), 1e-9);
  EXPECT_EQ(accuracy.gmres_steps + accuracy.refactorizations, 0);
}

/// Two chains of springs, of which the second floats. The last unknown holds the first.
inline void expect_singular_interior_to_be_named(Options options, Devices<Number>& devices, distributed::Team* team) {
  Matrix a{41};
  for (int i = 1; i < 41; ++i) {
    const int j = i == 40 ? 0 : i - 1;
    for (const auto& [p, q] : {std::pair(i, j), {j, i}}) {
      if (i != 20) a.add(p, p, 1), a.add(p, q, -1);
    }
  }
  a.add(40, 30, 1);
  a.add(30, 40, 1);
  const std::string message = refusal(Failure::singular, [&] {
    Accuracy accuracy;
    SchurComplement<Number>(devices, team, options, a.pattern(), a.values, std::vector{40}).factor(a.values, accuracy);
  });
  EXPECT_THAT(message, testing::ContainsRegex("the interior is singular.* column [23][0-9]"));
}

}  // namespace sluice::trial
