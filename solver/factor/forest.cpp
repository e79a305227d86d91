// The schedule of a forest: a GPU factors it batch by batch.
//
// Step by step, the host reads each batch's flags, has the fronts that failed assembled again and factored with a pivot
// search, and sizes the next batch by what they delayed. Once a forest has gone through without a failure, or if
// its diagonal is that of a definite matrix, all its
// batches are submitted at once, and their flags are read at the end. If one then fails, it starts over step by step.
// A small forest would spend its time on launches, so from the first time on it is tried in a single one.
#include <algorithm>

#include "factor/factor_run.hpp"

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
        forest_(run.template factors_of<ForestFactors<T>>(p)) {}

  Index batches() const { return count(forest_.batches); }

  /// Returns flags that are set if a pivot failed, or none if the forest has to go step by step.
  std::vector<Data<Index>> speculate_on_all() {
    std::vector<Data<Index>> flags;
    const bool laid_out = std::exchange(forest_.follows_tree, false);
    if (!laid_out) form_batches();
    if (!laid_out) lay_out_all();
    if (!laid_out && is_small()) plan_one_launch();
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

  /// Sizes and places the fronts of batch b again, from the delays that the log has for the batch before.
  void lay_out(Index b) {
    size_fronts(b);
    link_children(b);
  }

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
  /// Groups the part's fronts by their depth below its roots.
  void form_batches() {
    const Array<Index>& part_of = run_.partition.part_of;
    Array<Index> depth(part_.end - part_.begin);
    std::vector<Batch<T>> levels;
    for (Index f = part_.end - 1; f >= part_.begin; --f) {
      if (part_of[f] != p_) continue;
      const Index parent = tree_.fronts[f].parent;
      const Index d = depth[f - part_.begin] =
          parent == none || part_of[parent] != p_ ? 0 : depth[parent - part_.begin] + 1;
      if (d == count(levels)) levels.emplace_back();
      levels[d].members.push_back(f);
    }
    std::reverse(levels.begin(), levels.end());
    forest_ = {std::move(levels), std::move(depth), false};
  }

  /// A single launch multiplies more slowly than batches do, and holds all contribution blocks at once.
  bool is_small() const {
    constexpr double most_flops = is_complex<T> ? 5e9 : 2e10;
    const Offset most_entries = std::min(run_.target.gpu_entries / 8, (Offset{512} << 20) / Offset{sizeof(T)});
    Offset entries = 0;
    for (const Batch<T>& batch : forest_.batches) {
      for (const Index f : batch.members) entries += square(tree_.fronts[f].order());
    }
    return part_.flops <= most_flops && entries <= most_entries && run_.target.forced_order == none;
  }

  /// The contribution blocks lie batch after batch, from the roots down.
  void plan_one_launch() {
    std::vector<PlacedFront> placed;
    Offset first = 0;
    for (Index b = batches() - 1; b >= 0; first += forest_.batches[b--].contribution_entries) {
      const Batch<T>& batch = forest_.batches[b];
      for (Index i = 0; i < count(batch.members); ++i)
        placed.push_back({batch.members[i], b, batch.fronts[i].factors, first + batch.fronts[i].contribution});
    }
    std::ranges::sort(placed, {}, &PlacedFront::front);
    forest_.tiles = plan_tiles(run_.devices.runtime(), tree_, placed);
  }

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

  /// As if no pivot were delayed.
  void lay_out_all() {
    constexpr Index least_shared = 4096;
    const Index grain = part_.end - part_.begin < least_shared ? batches() : 1;
    for (const auto step : {&ForestSteps::size_fronts, &ForestSteps::link_children}) {
      runtime::parallel_chunks(run_.devices.runtime(), batches(), grain, [&](Index begin, Index end) {
        for (Index b = begin; b < end; ++b) (this->*step)(b);
      });
    }
  }

  void size_fronts(Index b) {
    Batch<T>& batch = forest_.batches[b];
    std::vector<std::tuple<Offset, Index, Index>> order;  // the key for launches, the front, and its added pivots
    order.reserve(batch.members.size());
    for (const Index f : batch.members) {
      const kernels::Growth growth = run_.admit(f);
      order.emplace_back(kernels::launch_key(growth.own + growth.delayed, tree_.fronts[f].border), f, growth.delayed);
    }
    std::sort(order.begin(), order.end());
    batch = {};
    batch.fronts.reserve(order.size());
    Offset factor_entries = 0;
    for (const auto& [key, f, delayed] : order) add_front(b, f, delayed, factor_entries);
    batch.fronts_handle = lend(run_.devices.runtime(), batch.fronts);
    batch.factors = run_.devices.create(factor_entries);
  }

  void add_front(Index b, Index f, Index delayed, Offset& factor_entries) {
    constexpr Offset alignment = 4;  // in scalars: cuBLAS has faster kernels for aligned blocks
    const auto take = [](Offset& used, Offset size) {
      return std::exchange(used, (used + size + alignment - 1) / alignment * alignment);
    };
    Batch<T>& batch = forest_.batches[b];
    const Front& front = tree_.fronts[f];
    forest_.positions[f - part_.begin] = count(batch.members);
    batch.members.push_back(f);
    batch.flops += run_.form.flops(front.pivots + delayed, front.border);
    batch.fronts.push_back(
        {.factors = take(factor_entries, run_.form.packed_entries(front.pivots + delayed, front.border)),
         .scratch = take(batch.scratch_entries, run_.form.batch_scratch_entries(front.pivots + delayed, front.border)),
         .contribution = take(batch.contribution_entries, square(front.border)),
         .record = 0,
         .first_entry = front.first_entry,
         .entries = count(tree_.entries_of(f)),
         .pivots = front.pivots + delayed,
         .delayed = delayed,
         .border = front.border,
         .first_child = batch.fronts.empty() ? 0 : batch.fronts.back().first_child + batch.fronts.back().children,
         .children = count(tree_.children_of(f)),
         .first_pivot = front.first_pivot});
  }

  void link_children(Index b) {
    Batch<T>& batch = forest_.batches[b];
    for (const Index f : batch.members) {
      for (Index first_delayed = tree_.fronts[f].pivots; const Index c : tree_.children_of(f)) {
        const BatchFront& child = forest_.batches[b - 1].fronts[forest_.positions[c - part_.begin]];
        const Index passed = run_.log.delayed_by(c);
        batch.children.push_back({child.factors, child.contribution, tree_.fronts[c].first_map, child.pivots,
                                  child.border, child.pivots - passed,
                                  std::exchange(first_delayed, first_delayed + passed)});
      }
    }
    batch.children_handle = lend(run_.devices.runtime(), batch.children);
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
