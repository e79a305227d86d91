#include "jobs.hpp"

#include <numbers>

namespace sluice::trial {
namespace {

bool is_real(Scalar scalar) { return scalar == Scalar::real32 || scalar == Scalar::real64; }

/// Adds a spring of this weight between two unknowns.
void connect(Matrix& a, int i, int j, Number weight) {
  a.add(i, i, weight), a.add(j, j, weight), a.add(i, j, -weight), a.add(j, i, -weight);
}

/// The five-point Laplacian on a square, with fixed edges, less a shift.
Matrix square_less(int side, double shift) {
  Matrix a{side * side};
  for (int i = 0; i < a.order; ++i) {
    a.add(i, i, 4 - shift);
    if (i % side > 0) a.add(i, i - 1, -1), a.add(i - 1, i, -1);
    if (i >= side) a.add(i, i - side, -1), a.add(i - side, i, -1);
  }
  return a;
}

}  // namespace

Matrix wilkinson(int order, double diagonal) {
  Matrix a{order};
  for (int i = 0; i < order; ++i) {
    for (int j = 0; j < i; ++j) a.add(i, j, -1);
    if (i < order - 1) a.add(i, i, diagonal);
    a.add(i, order - 1, 1);
  }
  return a;
}

std::unique_ptr<AnySolver> Jobs::factored(const Matrix& a, Options options) const {
  auto solver = make(std::move(options));
  solver->analyze(a);
  solver->factor(a);
  return solver;
}

void Jobs::diffusion() const {
  Matrix a{400};
  const Number weight = is_real(scalar) ? Number(0x1p-8) : Number(0, 0x1p-8);
  for (int i = 0; i < a.order; ++i) a.add(i, i, 1), connect(a, i, (i + 1) % a.order, weight);
  const auto solver = factored(a);
  Vector u(a.order);
  u[0] = 1;
  for (int step = 0; step < 3; ++step) {
    const Vector next = solver->solve(u);
    EXPECT_LE(relative_distance(a.times(next), u), 100 * epsilon_of(scalar));
    EXPECT_EQ(solver->accuracy().strict_error, solver->accuracy().componentwise_error);
    EXPECT_EQ(solver->accuracy().refactorizations, 0);
    u = next;
  }
  EXPECT_LT(std::abs(u[a.order / 2]), is_single(scalar) ? 0x1p-126 : 0x1p-1022);
}

/// The unknowns are the flows along the edges of a grid, and then the pressures at its nodes.
void Jobs::cavity(int side) const {
  Random random(side, scalar);
  const int edges = 2 * side * (side - 1);
  Matrix a{edges + side * side};
  for (int node = 0, edge = 0; node < side * side; ++node) {
    for (const int step : {1, side}) {
      if (node / step % side == 0) continue;
      const double width = 1 + std::abs(random.number().real());
      a.add(edge, edge, 3 * width);
      if (edge > 0) connect(a, edge, edge - 1, 0.25);
      for (const auto& [end, sign] : {std::pair(node, 1.0), std::pair(node - step, -1.0)}) {
        a.add(edge, edges + end, sign * width), a.add(edges + end, edge, sign * width);
      }
      ++edge;
    }
  }
  Vector b = random.vector(edges);
  b.resize(a.order);
  Matrix pinned = a;
  pinned.add(edges, edges, 1);
  Vector expected = Oracle(pinned, b).x;
  expected.resize(edges);
  try {
    EXPECT_LE(relative_distance(factored(a)->solve(b), expected), 1e4 * epsilon_of(scalar)) << side;
  } catch (const Error& error) {
    EXPECT_EQ(error.failure(), Failure::singular) << "rounding may leave a pivot of exactly zero, but " << error.what();
  }
}

/// Any linear operator gives the solution for a sum as the sum of the solutions. Refinement would not.
void Jobs::modes() const {
  constexpr int side = 24;
  const auto wave = [](int k) { return 2 - 2 * std::cos(k * std::numbers::pi / (side + 1)); };
  Matrix a = square_less(side, (wave(3) + wave(7)) * (1 + (is_single(scalar) ? 1e-5 : 1e-11)));
  a.values = rounded(a.values, scalar);
  const auto solver = factored(a);
  Random random(1, scalar);
  const Vector first = random.vector(a.order), second = random.vector(a.order);
  Vector both = first, sum = solver->solve(first);
  const Vector x = solver->solve(second);
  for (int i = 0; i < a.order; ++i) both[i] += second[i], sum[i] += x[i];
  EXPECT_LE(relative_distance(solver->solve(both), sum), is_single(scalar) ? 1e-3 : 1e-9);
  EXPECT_FALSE(solver->accuracy().nearly_singular);
}

void Jobs::growth(int order) const {
  const Matrix a = wilkinson(order);
  const Vector x = Random(1, scalar).vector(order);
  for (const Operation operation : {Operation::plain, Operation::transpose}) {
    const Vector b = rounded(a.times(x, operation), scalar);
    EXPECT_LE(relative_distance(factored(a)->solve(b, operation), x), 100 * order * epsilon_of(scalar)) << order;
  }
  const auto solver = factored(a);
  EXPECT_NEAR(solver->condition_estimate(), order, 0.67 * order);
  EXPECT_NEAR(solver->determinant().log_magnitude, (order - 1) * std::numbers::ln2, 1e5 * epsilon_of(scalar));
}

void Jobs::queue(Ordering ordering) const {
  constexpr double load = 0.625;
  Matrix a{is_single(scalar) ? 150 : 600};
  for (int i = 0; i < a.order; ++i) {
    a.add(0, i, 1);
    if (i == 0) continue;
    a.add(i, i - 1, load), a.add(i, i, i + 1 < a.order ? -1 - load : -1);
    if (i + 1 < a.order) a.add(i, i + 1, 1);
  }
  Vector b(a.order);
  b[0] = 1;
  Vector x = factored(a, {.ordering = ordering})->solve(b);
  for (int i = 0; i < a.order; ++i) x[i] /= (1 - load) * std::pow(load, i);
  EXPECT_LE(relative_distance(x, Vector(a.order, 1)), is_single(scalar) ? 1e-2 : 1e-10);
}

void Jobs::beside_a_huge_unknown() const {
  constexpr int order = 56;
  Matrix a = wilkinson(order, 0.875);
  Vector b(order);
  b[0] = 1;
  // Its transpose suffers no growth in the oracle, and gives the first column of the inverse entry by entry.
  const Matrix transposed{order, a.cols, a.rows, a.values};
  Vector expected;
  for (int i = 0; i < order; ++i) {
    Vector unit(order);
    unit[i] = 1;
    expected.push_back(Oracle(transposed, unit).x[0]);
  }
  a.add(a.order++, order, 1);
  b.emplace_back(0x1p50);
  const auto solver = factored(a);
  EXPECT_LE(relative_distance(solver->solve(b), expected), 1e4 * epsilon_of(scalar));
  EXPECT_FALSE(solver->accuracy().nearly_singular);
}

void Jobs::bordered(int order) const {
  Matrix a{order + 1};
  for (int i = 0; i < order; ++i) {
    if (i > 0) connect(a, i, i - 1, 1);
    a.add(i, order, 0x1p-20), a.add(order, i, 0x1p-20);
  }
  const auto solver = factored(a);
  EXPECT_LE(solver->statistics().factor_entries, 40 * order);
  const Vector b = Random(1, scalar).vector(a.order);
  EXPECT_LE(backward_error(a, b, solver->solve(b)), is_single(scalar) ? 5e-4 : 1e-12);
}

void Jobs::without_a_solution() const {
  constexpr int side = 12;
  Random random(2, scalar);
  Matrix a{side * side};
  for (int i = 0; i < a.order; ++i) {
    if (i % side > 0) connect(a, i, i - 1, std::abs(random.number().real()));
    if (i >= side) connect(a, i, i - side, std::abs(random.number().real()));
  }
  Vector b(a.order);
  b[5] = 1;
  const auto solver = factored(a);
  const Vector x = solver->solve(b);
  EXPECT_TRUE(solver->accuracy().nearly_singular);
  EXPECT_GT(solver->solution_condition(b, x) * epsilon_of(scalar), 1);

  a.add(0, 0, 0x1p100);  // a penalty that pins one node
  solver->analyze(a);
  solver->factor(a);
  const Vector pinned = solver->solve(b);
  EXPECT_FALSE(solver->accuracy().nearly_singular);
  EXPECT_LT(solver->solution_condition(b, pinned), 1e4);
  EXPECT_GT(solver->condition_estimate(), 1e30);
}

}  // namespace sluice::trial
