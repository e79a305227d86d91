#include "untyped_solver.hpp"

#include <algorithm>

#include "typing.hpp"

namespace sluice::bindings {
namespace {

template <class T>
class SolverOf final : public UntypedSolver, Typing<T> {
  using Typing<T>::typed, Typing<T>::untyped;

 public:
  explicit SolverOf(const Options& options) : solver_(options) {}

  void analyze(const Pattern& pattern, Scalars<const void> values) override { solver_.analyze(pattern, typed(values)); }
  void factor(Scalars<const void> values) override { solver_.factor(typed(values)); }
  void refactor(Scalars<const void> values) override { solver_.refactor(typed(values)); }
  Accuracy solve(Scalars<const void> b, Scalars<void> x, const SolveOptions& options) override {
    return solver_.solve(typed(b), typed(x), options);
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

  bool refactor(const Pattern& pattern, Scalars<const void> values) override {
    return solver_.refactor(pattern, typed(values));
  }
  void apply(Scalars<const void> b, Scalars<void> x, const SolveOptions& options) override {
    solver_.apply(typed(b), typed(x), options);
  }
  Accuracy solve_rows(Indices starts, Indices rows, Scalars<const void> values, Indices wanted, Scalars<void> x,
                      const SolveOptions& options) override {
    return solver_.solve_rows({starts, rows, typed(values)}, wanted, typed(x), options);
  }
  void solve_half(Scalars<const void> b, Scalars<void> x, Operation operation) override {
    solver_.solve_half(typed(b), typed(x), operation);
  }
  UntypedTriangles triangles() override { return untyped(solver_.triangles()); }
  UntypedTriangles cholesky() override { return untyped(solver_.cholesky()); }
  UntypedMatrix selected_inverse() override { return untyped(solver_.selected_inverse()); }
  std::int64_t rank() override { return solver_.rank(); }
  OwnedScalars null_space(Operation operation) override { return untyped(solver_.null_space(operation)); }
  void save(const std::string& path) override { solver_.save(path); }
  void save(const ByteSink& sink) override { solver_.save(sink); }
  void load(const std::string& path) override { solver_.load(path); }
  void load(std::span<const std::byte> bytes) override { solver_.load(bytes); }
  const Statistics& statistics() const override { return solver_.statistics(); }

 private:
  Solver<T> solver_;
};

template <class T>
class SchurOf final : public UntypedSchur, Typing<T> {
  using Typing<T>::typed;

 public:
  explicit SchurOf(const Options& options) : schur_(options) {}

  void analyze(const Pattern& pattern, Scalars<const void> values, Indices keep) override {
    schur_.analyze(pattern, typed(values), keep);
  }
  void factor(Scalars<const void> values) override { schur_.factor(typed(values)); }
  void copy_matrix(void* to) const override { std::ranges::copy(schur_.matrix(), static_cast<T*>(to)); }
  Accuracy condense(Scalars<const void> b, Scalars<void> g) override { return schur_.condense(typed(b), typed(g)); }
  Accuracy expand(Scalars<const void> b, Scalars<const void> kept_x, Scalars<void> x) override {
    return schur_.expand(typed(b), typed(kept_x), typed(x));
  }
  Figures figures() const override { return figures_of(schur_.statistics(), schur_.accuracy()); }

 private:
  Schur<T> schur_;
};

template <class T>
class BatchOf final : public UntypedBatch, Typing<T> {
  using Typing<T>::typed;

 public:
  explicit BatchOf(const Options& options) : batch_(options) {}

  void analyze(const Pattern& pattern) override { batch_.analyze(pattern); }
  std::int64_t factor(Scalars<const void> values) override { return batch_.factor(typed(values)); }
  std::int64_t solve(Scalars<const void> b, Scalars<void> x, Operation operation) override {
    return batch_.solve(typed(b), typed(x), operation);
  }
  std::span<const Outcome> outcomes() const override { return batch_.outcomes(); }
  Figures figures() const override { return figures_of(batch_.statistics(), batch_.accuracy()); }

 private:
  BatchSolver<T> batch_;
};

}  // namespace

std::unique_ptr<UntypedSolver> UntypedSolver::make(Scalar scalar, const Options& options) {
  return make_for<UntypedSolver, SolverOf>(scalar, options);
}

std::unique_ptr<UntypedSchur> UntypedSchur::make(Scalar scalar, const Options& options) {
  return make_for<UntypedSchur, SchurOf>(scalar, options);
}

std::unique_ptr<UntypedBatch> UntypedBatch::make(Scalar scalar, const Options& options) {
  return make_for<UntypedBatch, BatchOf>(scalar, options);
}

}  // namespace sluice::bindings
