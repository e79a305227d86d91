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
