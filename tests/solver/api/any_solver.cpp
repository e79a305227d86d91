#include "any_solver.hpp"

#include "api/checked_solver.hpp"

namespace sluice::trial {
namespace {

template <class T>
std::vector<T> narrowed(const Vector& numbers) {
  std::vector<T> result;
  result.reserve(numbers.size());
  for (const Number& number : numbers) {
    if constexpr (is_complex<T>) {
      result.emplace_back(number);
    } else {
      result.push_back(static_cast<T>(number.real()));
    }
  }
  return result;
}

template <class T>
class TypedSolver final : public AnySolver {
 public:
  TypedSolver(Hardware hardware, std::shared_ptr<runtime::Runtime> runtime, Options options, distributed::Team* team)
      : solver_(std::move(runtime), std::move(options),
                {emulator::kernel_factory<T>(hardware), emulator::kernel_factory<Single<T>>(hardware)}, team) {}

  void analyze(const Matrix& a) override { solver_.analyze(a.pattern(), narrowed<T>(a.values)); }
  void factor(const Matrix& a) override { solver_.factor(narrowed<T>(a.values), false); }
  void refactor(const Matrix& a) override { solver_.factor(narrowed<T>(a.values), true); }

  Vector solve(const Vector& b, Operation operation) override {
    std::vector<T> x = narrowed<T>(b);
    solver_.solve(x, x, operation);
    return {x.begin(), x.end()};
  }

  Determinant<Number> determinant() override {
    const Determinant<T> found = solver_.determinant();
    return {found.phase, found.log_magnitude};
  }

  Form form() override { return solver_.form(); }
  Inertia inertia() override { return solver_.inertia(); }
  double condition_estimate() override { return solver_.condition_estimate(); }
  double solution_condition(const Vector& b, const Vector& x, Operation operation) override {
    return solver_.solution_condition(narrowed<T>(b), narrowed<T>(x), operation);
  }
  double forward_error_bound(const Vector& b, const Vector& x) override {
    return solver_.forward_error_bound(narrowed<T>(b), narrowed<T>(x));
  }
  const Accuracy& accuracy() const override { return solver_.accuracy(); }
  const Statistics& statistics() const override { return solver_.statistics(); }

 private:
  CheckedSolver<T> solver_;
};

/// Calls `use` with a zero of the scalar type.
template <class Use>
auto with_type(Scalar scalar, Use use) {
  if (scalar == Scalar::real32) return use(0.0F);
  if (scalar == Scalar::real64) return use(0.0);
  return scalar == Scalar::complex32 ? use(std::complex<float>()) : use(std::complex<double>());
}

}  // namespace

std::unique_ptr<AnySolver> make_solver(Hardware hardware, std::shared_ptr<runtime::Runtime> runtime, Scalar scalar,
                                       Options options, distributed::Team* team) {
  options.placement = hardware == Hardware::cpu ? Placement::cpu : Placement::gpu;
  return with_type(scalar, [&]<class T>(T) -> std::unique_ptr<AnySolver> {
    return std::make_unique<TypedSolver<T>>(hardware, std::move(runtime), std::move(options), team);
  });
}

double error_of_a_solve(AnySolver& solver, const Matrix& a, int columns) {
  const Vector b = Random(1, Scalar::real64).vector(a.order * columns);
  return backward_error(a, b, solver.solve(b));
}

void expect_symmetric_answers(AnySolver& solver, const Matrix& a, bool hermitian, Scalar scalar) {
  Random random(1, scalar);
  const Vector b = random.vector(a.order);
  const Oracle oracle(a, b);
  const double tolerance = 100 * oracle.condition * epsilon_of(scalar);
  for (const Operation operation : {Operation::transpose, Operation::adjoint}) {
    solver.refactor(a);
    EXPECT_LE(relative_distance(solver.solve(b), oracle.x), tolerance);
    const Vector several =
        rounded(a.times(random.vector((operation == Operation::adjoint ? 9 : 2) * a.order), operation), scalar);
    EXPECT_LE(backward_error(a, several, solver.solve(several, operation), operation), 45 * epsilon_of(scalar));
    EXPECT_LE(solver.accuracy().refinement_steps, solver.statistics().mixed_precision ? 5 : 2);
    EXPECT_EQ(solver.accuracy().gmres_steps, 0);
    const Determinant<Number> determinant = solver.determinant();
    const double allowed = solver.statistics().mixed_precision ? 1e-2 : tolerance;
    EXPECT_LE(std::abs(determinant.phase - oracle.phase), std::min(allowed, 0.1));
    EXPECT_NEAR(determinant.log_magnitude, oracle.log_magnitude, a.order * allowed);
    EXPECT_TRUE(solver.statistics().symmetric);
  }
  if (hermitian) {
    EXPECT_EQ(solver.inertia(), dense_inertia(a));
  }
}

std::string refusal(Failure failure, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.failure() == failure ? error.what() : std::string("another kind of failure: ") + error.what();
  }
  return "no error";
}

Vector rounded(const Vector& numbers, Scalar scalar) {
  return with_type(scalar, [&]<class T>(T) {
    const std::vector<T> narrow = narrowed<T>(numbers);
    return Vector(narrow.begin(), narrow.end());
  });
}

}  // namespace sluice::trial
