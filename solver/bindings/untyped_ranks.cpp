// The `UntypedSolver` whose factors lie on the ranks of a communicator.
#include "sluice/distributed.hpp"
#include "sluice/runtime/transport.hpp"
#include "typing.hpp"

namespace sluice::bindings {
namespace {

[[noreturn]] void refuse_across_ranks(const std::string& what) {
  throw Error(Failure::bad_input, what + " is not supported across ranks");
}

Operation plain_operation(const SolveOptions& options) {
  if (options.tolerance || options.most_steps || options.b_stride != 0 || options.x_stride != 0)
    refuse_across_ranks("a tolerance, a limit on the steps or a leading dimension for one solve");
  return options.operation;
}

template <class T>
class SolverOnRanks final : public UntypedSolver, Typing<T> {
  using Typing<T>::typed;
  using In = Scalars<const void>;
  using Out = Scalars<void>;

 public:
  SolverOnRanks(const Options& options, int communicator)
      : solver_([communicator] { return runtime::connect_communicator(communicator); }, options) {}

  void analyze(const Pattern& rows, In values) override {
    solver_.analyze(rows.order, rows.outer, rows.inner, typed(values), rows.symmetry);
  }
  void factor(In values) override { solver_.factor(typed(values)); }
  void refactor(In values) override { solver_.refactor(typed(values)); }
  Accuracy solve(In b, Out x, const SolveOptions& options) override {
    return solver_.solve(typed(b), typed(x), plain_operation(options));
  }
  void apply(In b, Out x, const SolveOptions& options) override {
    solver_.apply(typed(b), typed(x), plain_operation(options));
  }
  double condition_estimate() override { return solver_.condition_estimate(); }
  Determinant<std::complex<double>> determinant() override {
    const auto [phase, log_magnitude] = solver_.determinant();
    return {phase, log_magnitude};
  }
  Form form() override { return solver_.form(); }
  Inertia inertia() override { return solver_.inertia(); }
  void save(const std::string& path) override { solver_.save(path); }
  Figures figures() const override { return figures_of(solver_.statistics(), solver_.accuracy()); }
  const Statistics& statistics() const override { return solver_.statistics(); }

  double solution_condition(In, In, Operation) override { refuse_across_ranks("the condition number of a solution"); }
  double forward_error_bound(In, In) override { refuse_across_ranks("a bound on the forward error"); }
  bool refactor(const Pattern&, In) override { refuse_across_ranks("refactoring on another pattern"); }
  Accuracy solve_rows(Indices, Indices, In, Indices, Out, const SolveOptions&) override {
    refuse_across_ranks("a solve for chosen rows");
  }
  void solve_half(In, Out, Operation) override { refuse_across_ranks("a half solve"); }
  UntypedTriangles triangles() override { refuse_across_ranks("reading the factors"); }
  UntypedTriangles cholesky() override { refuse_across_ranks("reading the factors"); }
  UntypedMatrix selected_inverse() override { refuse_across_ranks("the selected inverse"); }
  std::int64_t rank() override { refuse_across_ranks("the rank of a matrix"); }
  OwnedScalars null_space(Operation) override { refuse_across_ranks("a null space"); }
  void save(const ByteSink&) override { refuse_across_ranks("saving to memory"); }
  void load(const std::string&) override { refuse_across_ranks("loading"); }
  void load(std::span<const std::byte>) override { refuse_across_ranks("loading"); }

 private:
  DistributedSolver<T> solver_;
};

}  // namespace

std::unique_ptr<UntypedSolver> UntypedSolver::make(Scalar scalar, const Options& options, int communicator) {
  return make_for<UntypedSolver, SolverOnRanks>(scalar, options, communicator);
}

}  // namespace sluice::bindings
