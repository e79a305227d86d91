// A rank runs the multifrontal method on its own tree, in which the fronts that it shares come last. The ranks of a
// front are among those of its parent, so a solve sends nothing between fronts: partial sums go up, and the solution
// comes down, within each rank.
#include "distributed/rank_fronts.hpp"

#include "core/gpu_probe.hpp"
#include "distributed/assignment.hpp"
#include "distributed/collectives.hpp"
#include "distributed/gather.hpp"
#include "distributed/shared_front.hpp"
#include "factor/rounding.hpp"
#include "solve/multifrontal.hpp"
#include "symbolic/index_maps.hpp"

namespace sluice::distributed {
namespace {

/// `scaling` is the one that the entries are to carry, or empty for none.
Assignment assign(runtime::Communicator& comm, const SparseRows& own_pattern, Index size, Scaling scaling,
                  Branch branch) {
  SparseRows pattern;
  pattern.cols.reserve(own_pattern.cols.size() + branch.made_up.cols.size());
  append(pattern.cols, own_pattern.cols);
  append(pattern.cols, branch.made_up.cols);
  pattern.starts = own_pattern.starts;
  for (const Offset end : std::span(branch.made_up.starts).subspan(1))
    pattern.starts.push_back(own_pattern.entries() + end);
  for (Array<std::int16_t>* exponents : {&scaling.rows, &scaling.cols}) exponents->resize(pattern.order(), 0);
  make_index_maps(comm.runtime(), pattern, transpose(comm.runtime(), pattern), scaling, branch.tree);
  pattern = {};

  Assignment own = Assigner(branch.tree, branch.mapping, comm.size()).of(comm.rank());
  for (Offset& key : own.keys) key = key == none ? none : 2 * Offset{branch.originals[key / 2]} + key % 2;
  for (Array<std::int16_t>* exponents : {&scaling.rows, &scaling.cols}) exponents->resize(size);
  own.scaling = std::move(scaling);
  return own;
}

/// Factors in the precision of their values.
template <class T>
class PlainFronts final : public RankFronts<T> {
 public:
  PlainFronts(runtime::Communicator& comm, Devices<T>& devices, const Command& command, FrontMatrix matrix,
              Assignment own)
      : comm_(comm),
        rank_{comm, devices, command.on_gpu && !own.keys.empty() && has_usable_gpus(comm.runtime()) ? 0 : none},
        matrix_(matrix),
        keys_(std::move(own.keys)),
        factors_(devices, std::move(own.tree), std::move(own.scaling), target_for(command, own),
                 std::bind_front(factor_shared<T>, rank_), std::bind_front(solve_shared<T>, rank_)) {}

  FactorCounts factor(const Data<T>& values, const Command& command, const ProgressReport& report) override {
    // The ranks' settled trees fit together only if they all come from one factorization, so all reuse them or none.
    const bool could_reuse =
        std::exchange(has_factors_, false) && command.reuse_pivots && factors_.fronts().has_useful_pivots();
    const bool reuse =
        reduce_for_all(comm_, all_ranks(comm_), std::vector<int>{could_reuse}, std::logical_and<>()).front() != 0;
    comm_.wait();
    const std::function<bool(const Progress&)> poll = [&](const Progress& progress) {
      comm_.poll();
      if (report) report(progress.flops_done / std::max(progress.flops_total, 1.0));
      return true;
    };
    const FactorCounts counts = factors_.factor(values, {command.threshold, reuse, command.index_base, poll,
                                                         matrix_.cols, command.most_added_flops, command.harmless});
    has_factors_ = true;
    return counts;
  }

  Data<T> sweep(const Data<T>& b, Index columns, bool transposed) override {
    Data<T> x = comm_.runtime().create<T>(b.size());
    if (b.size() == 0) runtime::acquire(x, runtime::Mode::write);  // a rank without fronts has no task that writes it
    factors_.solver().solve([&](Task task) { comm_.submit(std::move(task)); }, b, x, columns, transposed);
    comm_.wait();
    return x;
  }

  Determinant<T> determinant() override { return factors_.determinant(); }

  /// One rank holds a pivot of a shared front, and another may know its column. So all of the grid first learn them.
  PivotSigns signs() override {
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
      *column = *column == none ? none : matrix_.cols[*column];
    return found;
  }

  void send_factors(Wanted wanted) override {
    distributed::send_factors(comm_, factors_.fronts().view(), {keys_, matrix_.rows, matrix_.cols}, wanted);
  }
  Footprint footprint() const override { return factors_.fronts().footprint(); }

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

  runtime::Communicator& comm_;
  const Rank<T> rank_;
  const FrontMatrix matrix_;
  const Array<Offset> keys_;
  Multifrontal<T> factors_;
  bool has_factors_ = false;  ///< Whether this rank came to the end of the last factorization.
};

/// Factors in single precision, as `make_mixed` has them on one rank.
template <class T>
class RoundedFronts final : public RankFronts<T> {
  using S = Single<T>;

 public:
  RoundedFronts(runtime::Communicator& comm, Devices<S>& devices, const Command& command, FrontMatrix matrix,
                Assignment own)
      : comm_(comm),
        rt_(comm.runtime()),
        matrix_(matrix),
        values_(rt_.create<S>(matrix.pattern.entries(), {.pinned = command.on_gpu})),
        single_(comm, devices, command, matrix, std::move(own)) {}

  FactorCounts factor(const Data<T>& values, const Command& command, const ProgressReport& report) override {
    round_values<T>(rt_, {matrix_.pattern, runtime::acquire(values).span()}, matrix_.scaling,
                    runtime::acquire(values_, runtime::Mode::write).data());
    return single_.factor(values_, command, report);
  }

  Data<T> sweep(const Data<T>& b, Index columns, bool transposed) override {
    const Offset n = count(matrix_.rows);
    const runtime::Acquired<T> given = runtime::acquire(b);
    std::vector<int> shifts(columns);
    for (Index j = 0; j < columns; ++j) shifts[j] = rounding_shift(rt_, given.data() + j * n, exponents(transposed));
    shifts = reduce_for_all(comm_, all_ranks(comm_), std::move(shifts), std::ranges::max);

    const Data<S> rounded = rt_.create<S>(b.size());
    runtime::Acquired<S> narrow = runtime::acquire(rounded, runtime::Mode::write);
    for (Index j = 0; j < columns; ++j)
      round_vector(rt_, given.data() + j * n, exponents(transposed), shifts[j], narrow.data() + j * n);
    narrow.release();
    narrow = runtime::acquire(single_.sweep(rounded, columns, transposed));

    Data<T> x = rt_.create<T>(b.size());
    const runtime::Acquired<T> wide = runtime::acquire(x, runtime::Mode::write);
    for (Index j = 0; j < columns; ++j)
      widen_vector(rt_, narrow.data() + j * n, exponents(!transposed), shifts[j], wide.data() + j * n);
    return x;
  }

  Determinant<T> determinant() override {
    return widen_determinant<T>(single_.determinant(), exponents(false), exponents(true));
  }
  PivotSigns signs() override { return single_.signs(); }
  void send_factors(Wanted wanted) override { single_.send_factors(wanted); }
  Footprint footprint() const override {
    const Footprint of_fronts = single_.footprint();
    const auto own = static_cast<Offset>(values_.bytes());
    return {of_fronts.host + own, of_fronts.device > 0 ? of_fronts.device + own : 0};
  }

 private:
  std::span<const std::int16_t> exponents(bool of_cols) const {
    return std::span(of_cols ? matrix_.scaling.cols : matrix_.scaling.rows).first(matrix_.rows.size());
  }

  runtime::Communicator& comm_;
  runtime::Runtime& rt_;
  const FrontMatrix matrix_;
  const Data<S> values_;
  PlainFronts<S> single_;
};

}  // namespace

template <class T>
std::unique_ptr<RankFronts<T>> make_rank_fronts(runtime::Communicator& comm, RankDevices<T> devices,
                                                const Command& command, FrontMatrix matrix, Branch branch) {
  branch.tree.symmetry = command.symmetry;
  Assignment own = assign(comm, matrix.pattern, count(matrix.rows),
                          command.mixed_precision ? Scaling{} : matrix.scaling, std::move(branch));
  if constexpr (!std::is_same_v<T, Single<T>>) {
    if (command.mixed_precision)
      return std::make_unique<RoundedFronts<T>>(comm, devices.single, command, matrix, std::move(own));
  }
  return std::make_unique<PlainFronts<T>>(comm, devices.full, command, matrix, std::move(own));
}

#define SLUICE_INSTANTIATE(T)                                                                                      \
  template std::unique_ptr<RankFronts<T>> make_rank_fronts(runtime::Communicator&, RankDevices<T>, const Command&, \
                                                           FrontMatrix, Branch);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
