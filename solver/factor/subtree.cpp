// The schedule of a subtree: one CPU task takes its fronts in postorder, with the contribution blocks on stacks.
#include <unordered_map>

#include "factor/block_layout.hpp"
#include "factor/factor_run.hpp"

namespace sluice {
namespace {

template <class T>
class SubtreeTask {
 public:
  SubtreeTask(FactorRun<T>& run, Index p, const Data<T>& output, const TaskContext& context)
      : run_(run),
        rt_(run.devices.runtime()),
        tree_(run.structure.tree),
        part_(run.partition.parts[p]),
        layout_(tree_, run.partition, part_, run.form),
        context_(context),
        output_(output),
        values_(context[run.values]),
        factors_(run.template factors_of<SubtreeFactors<T>>(p)),
        stacks_(rt_, layout_.stack_entries) {
    factors_.fronts.resize(part_.end - part_.begin);
    if (factors_.chunks.empty()) factors_.chunks.emplace_back(rt_, layout_.factor_entries);
    factors_.chunks.resize(1);
    free_ = factors_.chunks.front().span();
  }

  void factor_all() {
    for (Index f = part_.begin; f < part_.end && (f % 8 != 0 || !context_.cancelled()); ++f) factor(f);
  }

 private:
  void factor(Index f) {
    const kernels::Growth growth = run_.admit(f);
    const Index summed = growth.own + growth.delayed;
    const Index border = tree_.fronts[f].border;
    const Offset entries = run_.form.packed_entries(summed, border);
    T* factors = reserve(entries);
    const std::size_t scratch_entries = run_.form.small_scratch_entries(summed, border);
    if (scratch_.size() < scratch_entries) scratch_ = {rt_, std::max(scratch_entries, 2 * scratch_.size())};
    list_addends(f, growth);
    SmallOutcome<T> outcome = run_.form.factor_small(
        {growth, border, tree_.pairs_of(f), tree_.entries_of(f), tree_.entries.data() + tree_.entries.size(), values_,
         addends_, factors, block_of(f), scratch_.data()},
        run_.rule);
    if (growth.delayed > 0 || !part_.inputs.empty()) release_children(f);

    const Index pivots = outcome.pivoting ? outcome.pivoting->eliminated : summed;
    const Index left = summed + border - pivots;
    if (outcome.pivoting) run_.log.note(f, std::move(*outcome.pivoting));
    if (leaves_part(f)) {
      const Block<T> planned{output_, layout_.offsets[f - part_.begin], left, left, left};
      const Block<T> grown{adopt(rt_, std::move(outcome.grown_block)), 0, left, left, left};
      run_.contribution(f).list = {{pivots < summed ? grown : planned}};
    } else if (pivots < summed) {
      grown_blocks_.emplace(f, std::move(outcome.grown_block));
    }
    factors_.fronts[f - part_.begin] = {factors, pivots, left};
    factors_.largest_order = std::max(factors_.largest_order, summed + border);
    free_ = free_.subspan(pivots < summed ? run_.form.packed_entries(pivots, left) : entries);
  }

  bool leaves_part(Index f) const { return run_.partition.crossing_of[f] != none; }

  /// Where a front's contribution block lies unless it delays pivots.
  T* block_of(Index f) const {
    const Offset offset = layout_.offsets[f - part_.begin];
    if (leaves_part(f)) return context_[output_] + offset;
    return (offset < 0 ? stacks_.end() : stacks_.begin()) + offset;
  }

  /// Room for a front's factors, which is not taken until they are known.
  T* reserve(std::size_t entries) {
    if (free_.size() < entries) {
      const std::size_t step = std::max<std::size_t>(layout_.factor_entries / 8, 1 << 12);
      free_ = factors_.chunks.emplace_back(rt_, entries + step).span();
    }
    return free_.data();
  }

  /// Lists the blocks of the children's contributions. The tree's maps serve for them unless the front has grown.
  void list_addends(Index f, kernels::Growth growth) {
    addends_.clear();
    if (growth.delayed == 0) {
      for (const Index c : tree_.children_of(f)) add_child(c, 0, tree_.row_map(c).data(), tree_.col_map(c).data());
      return;
    }
    run_.log.list_maps(f, maps_);
    for (const Index* rows = maps_.data(); const Index c : tree_.children_of(f)) {
      const Index order = run_.log.contribution_order(c);
      add_child(c, run_.log.delayed_by(c), rows, rows + order);
      rows += 2 * order;
    }
  }

  void add_child(Index child, Index delayed, const Index* rows, const Index* cols) {
    if (child >= part_.begin) {
      const Index order = delayed + tree_.fronts[child].border;
      return addends_.push_back(
          {packed(delayed > 0 ? grown_blocks_.at(child).data() : block_of(child), order, order), rows, cols});
    }
    for (const Piece<T>& piece : run_.contribution(child).list) {
      addends_.push_back({piece.block.in(context_), rows + piece.first_row, cols + piece.first_col});
    }
  }

  void release_children(Index f) {
    for (const Index child : tree_.children_of(f)) {
      if (child < part_.begin) run_.contribution(child) = {};
      grown_blocks_.erase(child);
    }
  }

  FactorRun<T>& run_;
  runtime::Runtime& rt_;
  const AssemblyTree& tree_;
  const Part& part_;
  const BlockLayout layout_;
  const TaskContext& context_;
  const Data<T>& output_;  ///< Holds the contribution blocks that leave the part.
  const T* values_;
  SubtreeFactors<T>& factors_;
  runtime::Buffer<T> stacks_;
  runtime::Buffer<T> scratch_;
  std::span<T> free_;                                       ///< The rest of the last chunk of factors.
  std::unordered_map<Index, std::vector<T>> grown_blocks_;  ///< The contribution blocks that delays have enlarged.
  std::vector<Index> maps_;
  std::vector<kernels::Addend<T>> addends_;
};

}  // namespace

template <class T>
void factor_subtree(FactorRun<T>& run, Index p) {
  const Part& part = run.partition.parts[p];
  Offset output_entries = 0;
  for (const Index crossing : part.outputs) {
    output_entries += square(run.structure.tree.fronts[run.partition.crossings[crossing].front].border);
  }
  const Data<T> output = run.devices.create(output_entries);
  std::vector data{read(run.values), write(output)};
  for (const Index crossing : part.inputs) {
    for (const Piece<T>& piece : run.contribution(run.partition.crossings[crossing].front).list) {
      add_access(data, read(piece.block.data));
    }
  }
  run.alone().compute(run.task_of(p, none), "subtree", std::move(data), part.flops,
                      [&run, &part, p, output](TaskContext& context, TileKernels<T>& /*kernels*/) {
                        SubtreeTask<T>(run, p, output, context).factor_all();
                        if (context.cancelled()) return;
                        run.add_progress(part.flops);
                        run.finish(p);
                      });
}

#define SLUICE_INSTANTIATE(T) template void factor_subtree(FactorRun<T>&, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
