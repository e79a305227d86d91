#include "untyped_solver.hpp"

namespace sluice::bindings {
namespace {

template <class T>
class SolverOf final : public UntypedSolver {
 public:
  explicit SolverOf(const Options& options) : solver_(options) {}

  void analyze(const Pattern& pattern, Scalars<const void> values) override { solver_.analyze(pattern, typed(values)); }
  void factor(Scalars<const void> values) override { solver_.factor(typed(values)); }
  void refactor(Scalars<const void> values) override { solver_.refactor(typed(values)); }
  Accuracy solve(Scalars<const void> b, Scalars<void> x, Operation operation) override {
    return solver_.solve(typed(b), {static_cast<T*>(x.data), x.size}, operation);
  }
  double condition_estimate() override { return solver_.condition_estimate(); }
  double solution_condition(Scalars<const void> b, Scalars<const void> x, Operation operation) override {
    return solver_.solution_condition(typed(b), typed(x), operation);
  }
  double forward_error_bound(Scalars<const void> b, Scalars<const void> x) override {
    return solver_.forward_error_bound(typed(b), typed(x));
  }
  Determinant<std::complex<double>> determinant() override {
    const auto [phase, log_magnitude] = solver_.determinant();
    return {phase, log_magnitude};
  }
  Form form() override { return solver_.form(); }
  Inertia inertia() override { return solver_.inertia(); }
  Figures figures() const override { return figures_of(solver_.statistics(), solver_.accuracy()); }

 private:
  static std::span<const T> typed(Scalars<const void> array) { return {static_cast<const T*>(array.data), array.size}; }

  Solver<T> solver_;
};

}  // namespace

std::unique_ptr<UntypedSolver> UntypedSolver::make(Scalar scalar, const Options& options) {
  switch (scalar) {
    case Scalar::real32: return std::make_unique<SolverOf<float>>(options);
    case Scalar::real64: return std::make_unique<SolverOf<double>>(options);
    case Scalar::complex64: return std::make_unique<SolverOf<std::complex<float>>>(options);
    case Scalar::complex128: return std::make_unique<SolverOf<std::complex<double>>>(options);
  }
  throw Error(Failure::bad_input, "the scalar type is unknown");
}

}  // namespace sluice::bindings
