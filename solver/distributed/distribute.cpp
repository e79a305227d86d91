#include "distributed/distribute.hpp"

#include "distributed/gather.hpp"
#include "factor/determinant.hpp"

namespace sluice::distributed {
namespace {

Cluster cluster_for(Team& team, const AssemblyTree& tree, bool complex, const Target& target) {
  Cluster cluster{team.comm().size(), {target.threads, target.gpus > 0}, complex,
                  target.block_size,  team.settings().grid_rows,         target.forced_order};
  cluster.ranks = ranks_worth_using(tree, cluster);
  return cluster;
}

/// Each message is gone before the next is cut. The leader's own comes last, so that the others can start.
bool hand_out(runtime::Communicator& comm, const SparseRows& pattern, AssemblyTree tree, const Scaling& scaling,
              const Cluster& cluster) {
  comm.runtime().trim();  // What the analysis has freed would make this the leader's peak.
  const Mapping mapping = map_tree(tree, cluster);
  const Cutter cutter(comm.runtime(), pattern, scaling, tree, mapping, comm.size());
  for (int rank = comm.size() - 1; rank >= 0; --rank) {
    auto [equations, branch] = cutter.cut(rank);
    comm.wait();
    post_arrays(comm, std::move(equations), rank);
    post_arrays(comm, std::move(branch), rank);
    comm.poll();
  }
  return cutter.turns_sign();
}

}  // namespace

int ranks_to_use(Team* team, const AssemblyTree& tree, bool complex, const Target& target) {
  return team == nullptr ? 1 : cluster_for(*team, tree, complex, target).ranks;
}

template <class T>
template <class Answer, class Add>
std::function<void()> Distributed<T>::for_each_answer(Add add) {
  return [this, add] {
    for (int rank = 0; rank < comm_.size(); ++rank) add(comm_.take<Answer>(rank).front());
  };
}

template <class T>
Distributed<T>::Distributed(Team& team, const SparseRows& pattern, AssemblyTree tree, Scaling scaling,
                            const Target& target, bool mixed_precision)
    : team_(team),
      comm_(team.comm()),
      lease_{team},
      starts_(pattern.starts),
      symmetry_(tree.symmetry),
      scaling_(std::move(scaling)),
      is_mixed_(mixed_precision) {
  for (const Front& front : tree.fronts) planned_flops_ += sizes_of(tree).flops(front.pivots, front.border);
  const Cluster cluster = cluster_for(team, tree, is_complex<T>, target);
  working_ranks_ = cluster.ranks;
  create(Origin::on_leader, tree.row_order == tree.col_order, target,
         [&] { turns_sign_ = hand_out(comm_, pattern, std::move(tree), scaling_, cluster); });
}

template <class T>
Distributed<T>::Distributed(Team& team, std::span<const Offset> starts, Symmetry symmetry, double flops,
                            Scaling scaling, const Target& target, bool mixed_precision)
    : team_(team),
      comm_(team.comm()),
      lease_{team},
      starts_(starts),
      symmetry_(symmetry),
      scaling_(std::move(scaling)),
      is_mixed_(mixed_precision),
      working_ranks_(comm_.size()),
      planned_flops_(flops) {
  create(Origin::in_blocks, true, target, {});
}

template <class T>
void Distributed<T>::create(Origin origin, bool rows_are_cols, const Target& target,
                            const std::function<void()>& hand_out) {
  Command create = command(Kind::create, origin);
  create.scalar = scalar_number<T>;
  create.order = count(starts_) - 1;
  create.on_gpu = target.gpus > 0;
  create.mixed_precision = is_mixed_;
  create.rows_are_cols = rows_are_cols;
  create.block_size = target.block_size;
  create.forced_order = target.forced_order;
  create.symmetry = symmetry_;
  const auto note = [this](const Footprint& bytes) {
    footprint_ = {std::max(footprint_.host, bytes.host), std::max(footprint_.device, bytes.device)};
  };
  team_.command(create, {.before = hand_out, .after = for_each_answer<Footprint>(note)});
}

template <class T>
ValueFindings Distributed<T>::take_values(Origin origin, const T* values) {
  Command take = command(Kind::take_values, origin);
  take.inspects = true;
  return ask<ValueFindings>(take, holding(values));
}

template <class T>
void Distributed<T>::gather_matrix(std::span<Index> cols, std::span<T> values) {
  team_.command(command(Kind::gather_matrix), {.after = [&] { receive_rows<T>(comm_, starts_, cols, values); }});
}

template <class T>
FactorCounts Distributed<T>::factor(const Data<T>& values, const FactorRequest& request) {
  const ProgressReport report = [&](double fraction) {
    if (!request.progress({fraction * planned_flops_, planned_flops_}))
      throw runtime::Cancelled("the caller cancelled");
  };
  if (request.progress) report(0);
  if (values) team_.command(command(Kind::take_values), {.holding = holding(runtime::acquire(values).data())});
  Command factor = command(Kind::factor);
  factor.threshold = request.threshold;
  factor.harmless = request.harmless;
  factor.reuse_pivots = request.reuse_pivots;
  factor.index_base = request.index_base;
  factor.most_added_flops = request.most_added_flops / working_ranks_;
  FactorCounts total;
  team_.command(factor, {.after = for_each_answer<FactorCounts>([&](const FactorCounts& own) { total += own; }),
                         .report = request.progress ? report : ProgressReport()});
  return total;
}

template <class T>
void Distributed<T>::solve(TaskGroup& /*group*/, const Data<T>& b, const Data<T>& x, Index columns, bool transposed) {
  apply(Origin::on_leader, runtime::acquire(b).data(), runtime::acquire(x, runtime::Mode::write).data(), columns,
        transposed ? Operation::transpose : Operation::plain);
}

template <class T>
void Distributed<T>::apply(Origin origin, const T* b, T* x, Index columns, Operation operation) {
  Command apply = command(Kind::apply, origin);
  apply.columns = columns;
  apply.operation = operation;
  team_.command(apply, {.holding = holding(b, x)});
}

template <class T>
std::optional<Accuracy> Distributed<T>::solve_and_check(Origin origin, const T* b, T* x, Index columns,
                                                        Operation operation, Aims aims) {
  Command solve = command(Kind::solve, origin);
  solve.columns = columns;
  solve.operation = operation;
  solve.aims = aims;
  return ask<std::optional<Accuracy>>(solve, holding(b, x));
}

template <class T>
double Distributed<T>::estimate(Estimate what, const T* b, const T* x, Index columns, Operation operation) {
  Command estimate = command(Kind::estimate);
  estimate.estimate = what;
  estimate.columns = columns;
  estimate.operation = operation;
  return ask<double>(estimate, {.starts = starts_, .given = b, .known_x = x});
}

template <class T>
Determinant<T> Distributed<T>::determinant() {
  std::vector<T> phases = {T(turns_sign_ ? -1 : 1)};
  double log_magnitude = 0;
  team_.command(command(Kind::determinant), {.after = for_each_answer<Determinant<T>>([&](const Determinant<T>& own) {
                                               phases.push_back(own.phase);
                                               log_magnitude += own.log_magnitude;
                                             })});
  Determinant<T> whole = determinant_of<T>(phases, {}, {}, {});
  whole.log_magnitude += log_magnitude;
  return whole;
}

template <class T>
PivotSigns Distributed<T>::signs() {
  PivotSigns all;
  team_.command(command(Kind::signs),
                {.after = for_each_answer<PivotSigns>([&](const PivotSigns& own) { all += own; })});
  return all;
}

template <class T>
SharedSupernodes<T> Distributed<T>::supernodes(Wanted wanted) {
  Command gather = command(Kind::supernodes);
  gather.wanted = wanted;
  SharedSupernodes<T> all;
  const auto receive = [&] {
    if constexpr (!std::is_same_v<T, Single<T>>) {
      if (is_mixed_) {
        const Array<std::int16_t> zeros(scaling_.rows.size(), 0);
        const auto narrow = receive_factors<Single<T>>(comm_, symmetry_, {zeros, zeros}, wanted);
        return void(all = widen<T>(comm_.runtime(), std::move(*narrow), scaling_));
      }
    }
    all = receive_factors<T>(comm_, symmetry_, scaling_, wanted);
  };
  team_.command(gather, {.after = receive});
  return all;
}

template <class T>
void start_gpus(Team* team, Devices<T>& devices, Offset entries) {
  if (team == nullptr) return devices.start_gpus(entries);
  team->command({.kind = Command::Kind::start_gpus, .scalar = scalar_number<T>, .entries = entries}, {});
}

#define SLUICE_INSTANTIATE(T)    \
  template class Distributed<T>; \
  template void start_gpus(Team*, Devices<T>&, Offset);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice::distributed
