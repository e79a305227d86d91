// A rank runs the multifrontal method on its own tree, in which the fronts that it shares come last. The ranks of a
// front are among those of its parent, so a solve sends nothing between fronts: partial sums go up, and the solution
// comes down, within each rank.
#include "distributed/rank_factors.hpp"

#include "core/gpu_probe.hpp"
#include "distributed/collectives.hpp"
#include "distributed/gather.hpp"
#include "distributed/rank_system.hpp"
#include "distributed/shared_front.hpp"
#include "solve/multifrontal.hpp"

namespace sluice::distributed {
namespace {

template <class Arrays>
Arrays receive_arrays(runtime::Communicator& comm) {
  Arrays arrays;
  arrays.for_each_array([&]<class U>(Array<U>& array) {
    const runtime::Acquired<U> values = comm.await(comm.receive<U>(leader));
    array.assign(values.begin(), values.end());
  });
  return arrays;
}

template <class T>
class RankFronts final : public RankFactors {
 public:
  RankFronts(runtime::Communicator& comm, Devices<T>& devices, const Command& command, Assignment own)
      : comm_(comm),
        rank_{comm, devices, command.on_gpu && has_usable_gpus(comm.runtime()) ? 0 : none},
        all_{0, 1, command.ranks},
        names_(std::move(own.names)),
        values_(comm.runtime().create<T>(comm.take<Offset>(leader).front(), {.pinned = rank_.gpu != none})),
        system_(comm, all_, receive_arrays<Equations>(comm), std::bind_front(&RankFronts::sweep, this)),
        factors_(devices, std::move(own.tree), std::move(own.scaling), target_for(command, own),
                 std::bind_front(factor_shared<T>, rank_), std::bind_front(solve_shared<T>, rank_)) {
    comm.post(std::vector{factors_.fronts().footprint()}, leader);
  }

  void perform(const Command& command, const ProgressReport& report) override {
    if (command.kind == Command::Kind::factor) factor(command, report);
    if (command.kind == Command::Kind::solve)
      comm_.send(sweep(comm_.receive<T>(leader), command.columns, command.transposed), leader);
    if (command.kind == Command::Kind::refine) refine(command);
    if (command.kind == Command::Kind::determinant) comm_.post(std::vector{factors_.determinant()}, leader);
    if (command.kind == Command::Kind::signs) comm_.post(std::vector{signs()}, leader);
    if (command.kind == Command::Kind::supernodes) send_factors(comm_, factors_.fronts().view(), command.wanted);
  }

  double flops() const override { return counts_ ? counts_->flops : 0; }

 private:
  Target target_for(const Command& command, const Assignment& own) const {
    runtime::Runtime& rt = comm_.runtime();
    return {.threads = rt.workers(),
            .gpus = rank_.gpu == none ? 0 : 1,
            .gpu_entries = rank_.gpu == none ? 0 : static_cast<Offset>(rt.gpu_memory(0) / sizeof(T)),
            .scalar_bytes = sizeof(T),
            .block_size = command.block_size,
            .forced_order = command.forced_order,
            .rank = comm_.rank(),
            .stand_ins = count(own.stand_ins),
            .shared = {own.shared.begin(), own.shared.end()}};
  }

  void factor(const Command& command, const ProgressReport& report) {
    // The ranks' settled trees fit together only if they all come from one factorization, so all reuse them or none.
    const bool could_reuse =
        std::exchange(counts_, {}) && command.reuse_pivots && factors_.fronts().has_useful_pivots();
    comm_.receive(values_, leader);
    const bool reuse = reduce_for_all(comm_, all_, std::vector<int>{could_reuse}, std::logical_and<>()).front() != 0;
    comm_.wait();
    const std::function<bool(const Progress&)> poll = [&](const Progress& progress) {
      comm_.poll();
      if (report) report(progress.flops_done / std::max(progress.flops_total, 1.0));
      return true;
    };
    counts_ = factors_.factor(values_, {command.threshold, reuse, command.index_base, poll, names_,
                                        command.most_added_flops, command.harmless});
    comm_.post(std::vector{*counts_}, leader);
  }

  void refine(const Command& command) {
    const Data<T> b = comm_.receive<T>(leader);
    const Data<T> x = comm_.runtime().create<T>(b.size());
    Refined refined = system_.refine(values_, b, x, command.columns, command.target);
    comm_.send(x, leader);
    if (comm_.rank() != leader) return;
    comm_.post(std::move(refined.norms), leader);
    comm_.post(std::vector{refined.steps}, leader);
  }

  /// One rank holds a pivot of a shared front, and another may know its column. So all of the grid first learn them.
  PivotSigns signs() {
    const FactorView<T> view = factors_.fronts().view();
    const AssemblyTree& tree = view.structure.tree;
    std::vector<T> pivots = factors_.fronts().pivots();
    for (const Part& part : view.partition.parts) {
      const auto own = std::span(pivots).subspan(tree.fronts[part.begin].first_pivot, tree.fronts[part.begin].pivots);
      if (part.ranks() == 1 || own.empty()) continue;
      std::ranges::copy(reduce_for_all(comm_, part.tiling.grid, std::vector(own.begin(), own.end()), std::plus<T>()),
                        own.begin());
    }
    PivotSigns found = signs_of<T>(pivots, tree.col_order);
    for (Index* column : {&found.first_negative, &found.first_positive})
      *column = *column == none ? none : names_[*column];
    return found;
  }

  /// The triangular solves, from this rank's rows of b to its rows of x.
  Data<T> sweep(const Data<T>& b, Index columns, bool transposed) {
    Data<T> x = comm_.runtime().create<T>(b.size());
    if (b.size() == 0) runtime::acquire(x, runtime::Mode::write);  // a rank without fronts has no task that writes it
    factors_.solver().solve([&](Task task) { comm_.submit(std::move(task)); }, b, x, columns, transposed);
    comm_.wait();
    return x;
  }

  runtime::Communicator& comm_;
  const Rank<T> rank_;
  const Grid all_;
  const Array<Index> names_;
  const Data<T> values_;
  RankSystem<T> system_;
  Multifrontal<T> factors_;
  std::optional<FactorCounts> counts_;  ///< Of the last factorization, if this rank came to its end.
};

}  // namespace

template <class T>
std::unique_ptr<RankFactors> make_rank_factors(runtime::Communicator& comm, Devices<T>& devices,
                                               const Command& command) {
  auto own = receive_arrays<Assignment>(comm);
  own.tree.symmetry = command.symmetry;
  return std::make_unique<RankFronts<T>>(comm, devices, command, std::move(own));
}

#define SLUICE_INSTANTIATE(T) \
  template std::unique_ptr<RankFactors> make_rank_factors(runtime::Communicator&, Devices<T>&, const Command&);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
