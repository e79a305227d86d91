#include "distributed/rank_factors.hpp"

#include "distributed/rank_ladder.hpp"

namespace sluice::distributed {
namespace {

/// The ways between the blocks of one origin and the ranks' own rows and columns. Each is made when it is first needed.
class Routes {
 public:
  Routes(runtime::Communicator& comm, std::span<const Index> rows, std::span<const Index> cols, bool rows_are_cols)
      : comm_(comm), names_{rows, cols}, rows_are_cols_(rows_are_cols) {}

  const Route<Runs>& values(const Holding& holding) {
    const auto runs_of = [&](const std::vector<Index>& rows) {
      Runs runs;
      for (const Index i : rows) runs.add(holding.starts[i], holding.starts[i + 1] - holding.starts[i]);
      return runs;
    };
    return values_ ? *values_ : values_.emplace(comm_, by_blocks(names_[0], holding.firsts), runs_of);
  }

  const Route<Picks<Index>>& vectors(const Holding& holding, bool of_cols) {
    const int side = of_cols && !rows_are_cols_ ? 1 : 0;
    return vectors_[side] ? *vectors_[side] : vectors_[side].emplace(comm_, by_blocks(names_[side], holding.firsts));
  }

  void forget() {
    values_.reset();
    for (auto& route : vectors_) route.reset();
  }

 private:
  runtime::Communicator& comm_;
  const std::array<std::span<const Index>, 2> names_;
  const bool rows_are_cols_;
  std::optional<Route<Runs>> values_;
  std::array<std::optional<Route<Picks<Index>>>, 2> vectors_;
};

template <class T>
class Follower final : public RankFactors {
  using Kind = Command::Kind;

 public:
  Follower(runtime::Communicator& comm, RankDevices<T> devices, const Command& command, Equations equations,
           Branch branch)
      : comm_(comm),
        rt_(comm.runtime()),
        creation_(command),
        matrix_(comm, std::move(equations), command.order, command.on_gpu && !command.mixed_precision),
        fronts_(make_rank_fronts(comm, devices, command,
                                 {matrix_.pattern(), matrix_.scaling(), matrix_.rows(), matrix_.cols()},
                                 std::move(branch))),
        routes_{Routes(comm, matrix_.rows(), matrix_.cols(), command.rows_are_cols),
                Routes(comm, matrix_.rows(), matrix_.cols(), command.rows_are_cols)} {
    report(fronts_->footprint());
  }

  void perform(const Command& command, const Holding& holding, const ProgressReport& progress) override {
    // After a failure, some ranks may have a route or a finding that others lack.
    if (command.follows_failure) {
      for (Routes& routes : routes_) routes.forget();
      ladder_.reset();
    }
    switch (command.kind) {
      case Kind::take_values: return take_values(command, holding);
      case Kind::factor: return factor(command, progress);
      case Kind::apply: return apply(command, holding);
      case Kind::solve: return solve(command, holding);
      case Kind::confirm: return answer<int>(ladder().confirm());
      case Kind::trust_signs: return answer<int>(matrix_.is_hermitian() && ladder().contracts());
      case Kind::estimate: return answer(estimate(command, holding));
      case Kind::determinant: return report(fronts_->determinant());
      case Kind::signs: return report(fronts_->signs());
      case Kind::supernodes: return fronts_->send_factors(command.wanted);
      case Kind::gather_matrix: return matrix_.send_rows();
      default: throw std::logic_error("this command is not for factors");
    }
  }

  double flops() const override { return flops_; }

 private:
  template <class Value>
  void report(const Value& value) {
    comm_.post(std::vector{value}, leader);
  }
  /// For what all ranks have found together.
  template <class Value>
  void answer(const Value& value) {
    if (comm_.rank() == leader) report(value);
  }

  Routes& routes(const Command& command) { return routes_[command.origin == Origin::in_blocks ? 1 : 0]; }
  RankLadder<T>& ladder() { return ladder_ ? *ladder_ : ladder_.emplace(rt_, matrix_, *fronts_, creation_); }
  static bool is_transposed(const Command& command) { return command.operation != Operation::plain; }

  void take_values(const Command& command, const Holding& holding) {
    const Route<Runs>& route = routes(command).values(holding);
    matrix_.take_values([&](T* own) { route.fetch(static_cast<const T*>(holding.given), own); });
    if (command.inspects) answer(matrix_.inspect(creation_.symmetry));
  }

  void factor(const Command& command, const ProgressReport& progress) {
    ladder_.reset();
    flops_ = 0;
    const FactorCounts counts = fronts_->factor(matrix_.values(), command, progress);
    flops_ = counts.flops;
    report(counts);
  }

  /// An adjoint system is the transposed one, for the conjugates of b and x.
  void conjugate_for(const Command& command, std::span<T> vectors) {
    if (!is_complex<T> || command.operation != Operation::adjoint) return;
    for_each_index(rt_, std::ssize(vectors), [&](Offset i) { vectors[i] = kernels::conjugate(vectors[i]); });
  }

  /// The rank's own part of b, or with `is_x` of x.
  Data<T> fetch(const Command& command, const Holding& holding, bool is_x = false) {
    const auto& route = routes(command).vectors(holding, is_transposed(command) != is_x);
    Data<T> own = rt_.create<T>(Offset{matrix_.size()} * command.columns);
    const runtime::Acquired<T> room = runtime::acquire(own, runtime::Mode::write);
    route.fetch(packed(static_cast<const T*>(is_x ? holding.known_x : holding.given), holding.rows(), command.columns),
                packed(room.data(), matrix_.size(), command.columns));
    conjugate_for(command, room.span());
    return own;
  }

  void deliver(const Command& command, const Holding& holding, std::span<T> x) {
    conjugate_for(command, x);
    routes(command)
        .vectors(holding, !is_transposed(command))
        .put_back(packed(x.data(), matrix_.size(), command.columns),
                  packed(static_cast<T*>(holding.x), holding.rows(), command.columns));
  }

  void apply(const Command& command, const Holding& holding) {
    const Data<T> x = fronts_->sweep(fetch(command, holding), command.columns, is_transposed(command));
    deliver(command, holding, runtime::acquire(x, runtime::Mode::read_write).span());
  }

  void solve(const Command& command, const Holding& holding) {
    const runtime::Acquired<T> b = runtime::acquire(fetch(command, holding));
    const runtime::Acquired<T> x = runtime::acquire(rt_.create<T>(b.size()), runtime::Mode::write);
    const std::optional<Accuracy> accuracy =
        ladder().solve(packed(b.data(), matrix_.size(), command.columns),
                       packed(x.data(), matrix_.size(), command.columns), is_transposed(command), command.aims);
    if (accuracy) deliver(command, holding, x.span());
    answer(accuracy);
  }

  double estimate(const Command& command, const Holding& holding) {
    const RankSystem<T>& system = ladder().system(is_transposed(command));
    if (command.columns == 0) return sluice::estimate<T>(command.estimate, system, {}, {});
    const runtime::Acquired<T> b = runtime::acquire(fetch(command, holding));
    const runtime::Acquired<T> x = runtime::acquire(fetch(command, holding, true));
    return sluice::estimate<T>(command.estimate, system, b.span(), x.span());
  }

  runtime::Communicator& comm_;
  runtime::Runtime& rt_;
  const Command creation_;
  RankMatrix<T> matrix_;
  const std::unique_ptr<RankFronts<T>> fronts_;
  std::array<Routes, 2> routes_;  ///< From the leader, and from the blocks.
  std::optional<RankLadder<T>> ladder_;
  double flops_ = 0;
};

}  // namespace

template <class T>
std::unique_ptr<RankFactors> make_rank_factors(runtime::Communicator& comm, RankDevices<T> devices,
                                               const Command& command, const Holding& block) {
  RankPlan plan = command.origin == Origin::in_blocks
                      ? std::move(*block.plan)
                      : RankPlan{take_arrays<Equations>(comm, leader), take_arrays<Branch>(comm, leader)};
  auto factors =
      std::make_unique<Follower<T>>(comm, devices, command, std::move(plan.equations), std::move(plan.branch));
  comm.runtime().trim();
  return factors;
}

#define SLUICE_INSTANTIATE(T)                                                                                     \
  template std::unique_ptr<RankFactors> make_rank_factors(runtime::Communicator&, RankDevices<T>, const Command&, \
                                                          const Holding&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
