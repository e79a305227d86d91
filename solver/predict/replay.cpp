#include "predict/replay.hpp"

#include "distributed/assignment.hpp"
#include "distributed/shared_front.hpp"

namespace sluice::predict {
namespace {

using distributed::Assignment;
using distributed::Cluster;

/// Runs one rank's factorization against a recorder.
template <class T>
class RankReplay {
 public:
  RankReplay(Recorder& recorder, Devices<T>& devices, const Cluster& cluster, const Hardware& hardware, Assignment own)
      : recorder_(recorder),
        processor_(hardware.processor),
        target_{.threads = cluster.machine.threads,
                .gpus = cluster.machine.gpu ? 1 : 0,
                .gpu_entries = model::h200_memory / Offset{sizeof(T)},
                .scalar_bytes = sizeof(T),
                .block_size = cluster.block_size,
                .forced_order = cluster.forced_order,
                .rank = recorder.rank(),
                .stand_ins = count(own.stand_ins),
                .shared = {own.shared.begin(), own.shared.end()}},
        structure_(devices.runtime(), std::move(own.tree)),
        partition_(partition_tree(tree_, target_)),
        factors_(partition_.parts.size()),
        run_({devices, form_of<T>(tree_), target_, structure_, partition_, request_,
              devices.create(std::ssize(tree_.entries)), PivotRule<T>{1, 0, tree_.symmetry}, false, 0, log_, factors_,
              tally_}) {}

  /// Returns the rank's flops.
  double record() && {
    recorder_.make_resident(structure_.entries);
    record_own_parts();
    recorder_.wait();
    distributed::factor_shared<T>({recorder_, run_.devices, target_.gpus > 0 ? 0 : none}, run_);
    double flops = 0;
    for (Index p = 0; p < count(factors_); ++p) {
      const auto* front = std::get_if<LargeFront<T>>(&factors_[p]);
      flops += front != nullptr ? front->flops : partition_.parts[p].flops;
      for (Index t = 0; front != nullptr && t < count(front->tiles); ++t) recorder_.keep(front->tiles[t].top.data);
    }
    for (const Data<T>& data : small_factors_) recorder_.keep(data);
    recorder_.finish();
    return flops;
  }

 private:
  /// As in `FactorRun`, a part starts when those below it have submitted all their tasks, and there is room.
  void record_own_parts() {
    const std::vector<Part>& parts = partition_.parts;
    std::vector<Index> finished;
    Offset working = 0;
    for (Index p = 0, oldest = 0; p < count(parts) && parts[p].ranks() == 1; ++p) {
      std::vector<Index> awaited;
      for (const Index crossing : parts[p].inputs) awaited.push_back(finished[partition_.crossings[crossing].from]);
      for (working += parts[p].working_entries; oldest < p && working > partition_.working_limit;)
        working -= parts[oldest++].working_entries;
      awaited.insert(awaited.end(), finished.begin(), finished.begin() + oldest);
      recorder_.decide_after(awaited);
      parts[p].schedule == Part::Schedule::large ? record_large_front(p) : record_small_fronts(p);
      finished.push_back(recorder_.decision());
    }
  }

  void record_large_front(Index p) {
    Owners<T> alone(run_.devices, tally_, [this](Task task) { recorder_.submit(std::move(task)); });
    distributed::complete(factor_large_front(run_, p, alone), recorder_, run_);
  }

  /// A subtree is one task, and a forest counts as one. Their cost is summed over their fronts.
  void record_small_fronts(Index p) {
    const Part& part = partition_.parts[p];
    Task task = run_.task_of(p, part.gpu);
    task.cost.flops = part.flops / processor_.small_front_speed;
    Offset entries = 0;
    std::vector<double> steps(part.end - part.begin);  // the longest chain of pivots below each front
    for (Index f = part.begin; f < part.end; ++f) {
      if (partition_.part_of[f] != p) continue;
      const Front& front = tree_.fronts[f];
      entries += run_.form.packed_entries(front.pivots, front.border);
      task.cost.bytes += processor_.small_front_passes * sizeof(T) * run_.form.entries(front.order(), 0);
      const double chain = steps[f - part.begin] + front.pivots;
      task.cost.steps = processor_.is_gpu ? std::max(task.cost.steps, chain) : task.cost.steps + front.pivots;
      if (front.parent != none && partition_.crossing_of[f] == none)
        steps[front.parent - part.begin] = std::max(steps[front.parent - part.begin], chain);
    }
    const Data<Index> done = run_.devices.template create<Index>(1);
    task.data = {read(run_.values), write(small_factors_.emplace_back(run_.devices.create(entries))), write(done)};
    for (const Index crossing : part.inputs) {
      for (const Piece<T>& piece : run_.contribution(partition_.crossings[crossing].front).list)
        task.data.push_back(read(piece.block.data));
    }
    for (const Index crossing : part.outputs) {
      const Index f = partition_.crossings[crossing].front;
      const Block<T> block = new_block(run_.devices, tree_.fronts[f].border, tree_.fronts[f].border);
      run_.contribution(f).list = {{block}};
      task.data.push_back(write(block.data));
    }
    recorder_.submit(std::move(task));
    recorder_.await(done);
  }

  Recorder& recorder_;
  const model::Processor& processor_;
  const Target target_;
  const Structure structure_;
  const AssemblyTree& tree_ = structure_.tree;
  const Partition partition_;
  const std::function<bool(const Progress&)> no_progress_{};
  const FactorRequest request_{1, true, 0, no_progress_};
  PivotLog log_{tree_};
  Factors<T> factors_;
  std::vector<Data<T>> small_factors_;
  FlopTally tally_;
  FactorRun<T> run_;
};

template <class T>
Prediction replay_as(const AssemblyTree& tree, const Cluster& cluster, const Hardware& hardware) {
  runtime::Runtime rt({.workers = 1, .gpus = 0});
  Devices<T> devices(rt, {kernels::make_cuda_kernels<T>});
  const distributed::Mapping mapping = distributed::map_tree(tree, cluster);
  distributed::Assigner assigner(tree, mapping, cluster.ranks);
  Mail mail;
  mail.posted.resize(cluster.ranks);
  const auto record = [&](int rank, Graph& graph) {
    Recorder recorder(rt, rank, hardware, is_complex<T> ? 4 : 1, graph, mail);
    return RankReplay<T>(recorder, devices, cluster, hardware, assigner.of(rank)).record();
  };

  // What a rank posts does not depend on what it has taken, so one rehearsal fills the mail.
  for (int rank = 0; rank < cluster.ranks && cluster.ranks > 1; ++rank) {
    Graph unwanted;
    record(rank, unwanted);
    mail = {.posted = std::move(mail.posted)};
  }
  Prediction prediction;
  Graph graph;
  for (int rank = 0; rank < cluster.ranks; ++rank) {
    const double flops = record(rank, graph);
    prediction.flops += flops;
    prediction.most_flops = std::max(prediction.most_flops, flops);
  }
  prediction.bytes_sent = mail.bytes;
  prediction.messages = mail.messages;
  mail.connect(graph);
  mail = {};
  prediction.timing = simulate(graph, cluster.ranks, cluster.machine.gpu ? 1 : cluster.machine.threads);
  const auto value_bytes = static_cast<double>(tree.entries.size() * sizeof(T));
  prediction.values_seconds =
      value_bytes / model::gathering_bytes / std::min(cluster.machine.threads, model::gathering_threads) +
      value_bytes * (cluster.ranks - 1) / cluster.ranks / hardware.network.bandwidth;
  return prediction;
}

}  // namespace

Prediction replay(const AssemblyTree& tree, const Cluster& cluster, const Hardware& hardware) {
  return (cluster.complex ? replay_as<std::complex<double>> : replay_as<double>)(tree, cluster, hardware);
}

}  // namespace sluice::predict
