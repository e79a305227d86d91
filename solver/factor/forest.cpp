// The schedule of a forest: a GPU factors it batch by batch.
//
// Step by step, the host reads each batch's flags, has the fronts that failed assembled again and factored with a pivot
// search, and sizes the next batch by what they delayed. Where a failure is unlikely, all batches are submitted at
// once, or a small forest takes a single launch. If a pivot then fails, the forest starts over step by step.
#include <algorithm>

#include "factor/forest_layout.hpp"

namespace sluice {
namespace {

using kernels::BatchFront;

template <class T>
class ForestSteps {
  /// The fronts of a batch on which speculation failed.
  struct Failures {
    std::vector<Index> members;
    Array<BatchFront> fronts;
  };

 public:
  ForestSteps(FactorRun<T>& run, Index p)
      : run_(run),
        tree_(run.structure.tree),
        p_(p),
        part_(run.partition.parts[p]),
        forest_(run.template factors_of<ForestFactors<T>>(p)),
        layout_(run, p, forest_) {}

  Index batches() const { return count(forest_.batches); }

  /// Returns flags that are set if a pivot failed, or none if the forest has to go step by step.
  std::vector<Data<Index>> speculate_on_all() {
    std::vector<Data<Index>> flags;
    const bool laid_out = std::exchange(forest_.follows_tree, false);
    if (!laid_out) layout_.lay_out_all();
    // Pivots that have just moved may well move again, and the plan of a launch costs as much as several of them.
    if (!laid_out && run_.pivots_have_moved) return flags;
    if (!forest_.tiles && layout_.is_small()) layout_.plan_one_launch();
    if (forest_.tiles) return {speculate_in_one_launch()};
    if (!laid_out && run_.rule.harmless == 0) return flags;  // a definite diagonal makes a failure unlikely
    // A task holds its memory from its launch, and these are launched at once. So the batches take turns in one room.
    std::array<Offset, 3> most{};
    for (Index b = 0; b < batches(); ++b) {
      if (b + 1 < batches()) most[b % 2] = std::max(most[b % 2], forest_.batches[b].contribution_entries);
      most[2] = std::max(most[2], forest_.batches[b].scratch_entries);
    }
    const std::array rooms = {run_.devices.create(most[0]), run_.devices.create(most[1]), run_.devices.create(most[2])};
    for (Index b = 0; b < batches(); ++b)
      flags.push_back(speculate(b, b + 1 < batches() ? rooms[b % 2] : Data<T>(), rooms[2]));
    return flags;
  }

  void lay_out(Index b) { layout_.lay_out(b); }

  /// Returns a flag for the whole batch, followed by one for each front. A flag is set if a pivot failed. Where no
  /// room is given for the contribution blocks or for scratch, the batch gets its own.
  Data<Index> speculate(Index b, const Data<T>& for_contributions = {}, const Data<T>& for_scratch = {}) {
    const Batch<T>& batch = forest_.batches[b];
    Data<Index> flags = run_.devices.template create<Index>(count(batch.fronts) + 1);
    child_contributions_ = b > 0 ? std::move(contributions_) : Data<T>();
    contributions_ = for_contributions ? for_contributions : run_.devices.create(batch.contribution_entries);
    submit(b, nullptr, flags, for_scratch);
    return flags;
  }

  /// Has the fronts whose flags are set factored with a pivot search. Returns their `PivotRecord`s.
  Data<Index> search(Index b, const Index* flags) {
    const Batch<T>& batch = forest_.batches[b];
    failures_ = std::make_shared<Failures>();
    Offset numbers = 0;
    for (Index i = 0; i < count(batch.fronts); ++i) {
      if (flags[i] == 0) continue;
      failures_->members.push_back(batch.members[i]);
      BatchFront& front = failures_->fronts.emplace_back(batch.fronts[i]);
      front.record = std::exchange(numbers, numbers + kernels::PivotRecord<Index>::size(front.pivots));
    }
    Data<Index> records = run_.devices.template create<Index>(numbers);
    submit(b, failures_, records);
    return records;
  }

  /// Returns whether any front has delayed a pivot.
  bool note(const Index* records) {
    for (Index i = 0; i < count(failures_->fronts); ++i) {
      const BatchFront& front = failures_->fronts[i];
      const Index f = failures_->members[i];
      if (auto pivoting = run_.form.pivoting_of({records + front.record, front.pivots}, tree_.pairs_of(f)))
        run_.log.note(f, std::move(*pivoting));
    }
    return std::ranges::any_of(failures_->members, [&](Index f) { return run_.log.delayed_by(f) > 0; });
  }

  /// The roots are the last batch. The rows and columns that they delay still lie among their factors.
  void finish(bool followed_tree) {
    forest_.follows_tree = followed_tree;
    const Batch<T>& roots = forest_.batches.back();
    for (const Index crossing : part_.outputs) {
      const Index f = run_.partition.crossings[crossing].front;
      const BatchFront& front = roots.fronts[forest_.positions[f - part_.begin]];
      const Index delayed = run_.log.delayed_by(f);
      std::vector<Piece<T>>& pieces = run_.contribution(f).list;
      pieces = {{{contributions_, front.contribution, front.border, front.border, front.border}, delayed, delayed}};
      if (delayed == 0) continue;
      const Index done = front.pivots - delayed;
      for (const auto& [block, row, col] :
           run_.form.packed_pieces(roots.factors, front.factors, front.pivots, front.border)) {
        const Index i = std::max(done - row, 0);
        const Index j = std::max(done - col, 0);
        pieces.push_back({block.block(i, j, block.rows - i, block.cols - j), row + i - done, col + j - done});
      }
    }
    run_.add_progress(part_.flops);
  }

 private:
  Data<Index> speculate_in_one_launch() {
    const Devices<T>& devices = run_.devices;
    const TilePlan& plan = forest_.tiles.value();
    const Structure& structure = run_.structure;
    Offset entries = 0;
    for (const Batch<T>& batch : forest_.batches) entries += batch.contribution_entries;
    contributions_ = devices.create(entries);
    const auto progress = devices.template create<kernels::LineProgress>(count(plan.lines));
    const auto table = devices.template create<const void*>(kernels::address_table_size(batches()));
    Data<Index> failed = devices.template create<Index>(1);
    std::vector data{read(plan.fronts),     read(plan.lines),  read(plan.jobs),          read(plan.sources),
                     read(plan.entries),    read(run_.values), read(structure.row_maps), read(structure.col_maps),
                     write(contributions_), scratch(progress), scratch(table),           write(failed)};
    for (const Batch<T>& batch : forest_.batches) data.push_back(write(batch.factors));
    const auto body = [=, &run = run_, &forest = forest_, &plan, &structure, blocks = contributions_](TaskContext& c,
                                                                                                      TileKernels<T>&) {
      std::vector<const void*> storages;
      for (const Batch<T>& batch : forest.batches) storages.push_back(c[batch.factors]);
      run.devices.gpu_kernels(c).speculate_tree(
          {c[plan.fronts], c[plan.lines], count(plan.lines), c[plan.jobs], count(plan.jobs), c[plan.sources],
           c[plan.entries], c[run.values], c[structure.row_maps], c[structure.col_maps], c[blocks], c[progress]},
          run.rule, storages, c[table], c[failed]);
    };
    run_.alone().compute(run_.task_of(p_, part_.gpu), "speculate tree", std::move(data), part_.flops, body);
    return failed;
  }

  /// Submits the pivot search on the failures of batch b or, without any, the speculation on all of it.
  void submit(Index b, std::shared_ptr<const Failures> failures, const Data<Index>& outcome,
              const Data<T>& shared_room = {}) {
    const Structure& structure = run_.structure;
    const Batch<T>& batch = forest_.batches[b];
    const std::span<const BatchFront> fronts = failures ? failures->fronts : batch.fronts;
    const auto handle = failures ? lend(run_.devices.runtime(), failures->fronts) : batch.fronts_handle;
    const Data<T> child_factors = b > 0 && !run_.log.empty() ? forest_.batches[b - 1].factors : Data<T>();
    const runtime::Mode mode = failures ? runtime::Mode::read_write : runtime::Mode::write;
    const Data<T> room = shared_room ? shared_room : run_.devices.create(batch.scratch_entries);
    const auto body = [=, &run = run_, &structure, children = batch.children_handle, factors = batch.factors,
                       blocks = contributions_, child_blocks = child_contributions_](TaskContext& c, TileKernels<T>&) {
      const kernels::FrontBatch<T> on_gpu{fronts,
                                          c[handle],
                                          c[children],
                                          c[factors],
                                          c[blocks],
                                          c[child_factors],
                                          c[child_blocks],
                                          c[run.values],
                                          c[structure.entries],
                                          c[structure.row_maps],
                                          c[structure.col_maps],
                                          c[room],
                                          structure.pairs ? structure.tree.pairs.data() : nullptr,
                                          c[structure.pairs]};
      GpuKernels<T>& kernels = run.devices.gpu_kernels(c);
      failures ? kernels.factor_batch(on_gpu, run.rule, c[outcome])
               : kernels.speculate_batch(on_gpu, run.rule, c[outcome]);
    };
    run_.alone().compute(
        run_.task_of(p_, part_.gpu), failures ? "pivot batch" : "speculate batch",
        {read(handle), read(batch.children_handle), runtime::Access{batch.factors, mode},
         runtime::Access{contributions_, mode}, read(child_factors), read(child_contributions_), read(run_.values),
         read(structure.entries), read(structure.row_maps), read(structure.col_maps), read(structure.pairs),
         shared_room ? write(room) : scratch(room), write(outcome)},
        failures ? 0 : batch.flops, body);
  }

  FactorRun<T>& run_;
  const AssemblyTree& tree_;
  Index p_;
  const Part& part_;
  ForestFactors<T>& forest_;
  ForestLayout<T> layout_;
  Data<T> contributions_;  ///< The contribution blocks of the last batch submitted.
  Data<T> child_contributions_;
  std::shared_ptr<Failures> failures_;
};

}  // namespace

template <class T>
Procedure factor_forest(FactorRun<T>& run, Index part) {
  ForestSteps<T> steps(run, part);
  const std::vector<Data<Index>> all_flags = steps.speculate_on_all();
  bool passed = !all_flags.empty();
  if (passed) {
    const std::span<const Index* const> verdicts = co_await all_flags;
    for (const Index* failed : verdicts) passed = passed && *failed == 0;
  }

  bool searched = false;
  bool delayed = false;
  for (Index b = 0; !passed && b < steps.batches(); ++b) {
    if (delayed) steps.lay_out(b);
    const Data<Index> flags = steps.speculate(b);
    const Index* failed = co_await flags;
    if (*failed == 0) continue;
    searched = true;
    const Data<Index> records = steps.search(b, failed + 1);
    const Index* outcomes = co_await records;
    delayed = steps.note(outcomes) || delayed;
  }
  steps.finish(!searched);
}

#define SLUICE_INSTANTIATE(T) template Procedure factor_forest(FactorRun<T>&, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
