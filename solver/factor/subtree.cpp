// A part that one CPU task factors, front after front.
#include <algorithm>
#include <unordered_map>

#include "factor/block_layout.hpp"
#include "factor/factor_run.hpp"
#include "sluice/kernels/cpu.hpp"
#include "sluice/kernels/underflow.hpp"

namespace sluice {
namespace {

namespace cpu = kernels::cpu;
using kernels::FrontView;

/// The largest front that is assembled apart from its factors, in a space that stays in the second-level cache.
template <class T>
constexpr Index largest_cached = sizeof(T) == 4   ? 256
                                 : sizeof(T) == 8 ? 184
                                                  : 128;

template <class T>
class SubtreeTask {
  using Addend = kernels::Addend<T>;

 public:
  SubtreeTask(FactorRun<T>& run, Index p, const BlockLayout& layout, const Data<T>& output, const TaskContext& context)
      : run_(run),
        rt_(run.devices.runtime()),
        tree_(run.structure.tree),
        part_(run.partition.parts[p]),
        layout_(layout),
        context_(context),
        output_(output),
        values_(context[run.values]),
        factors_(run.template factors_of<SubtreeFactors<T>>(p)),
        stacks_(rt_, layout.stack_entries),
        cached_(rt_, cpu::padded_order<T>(largest_cached<T>) * largest_cached<T>) {
    factors_.fronts.resize(part_.end - part_.begin);
    if (factors_.chunks.empty()) factors_.chunks.emplace_back(rt_, layout.factor_entries);
    factors_.chunks.resize(1);
    free_ = factors_.chunks.front().span();
  }

  void factor_all() {
    const cpu::UnderflowScope flushing(cpu::Underflow::to_zero);
    for (Index f = part_.begin; f < part_.end && (f % 8 != 0 || !context_.cancelled()); ++f) factor(f);
  }

 private:
  bool leaves_part(Index f) const { return run_.partition.crossing_of[f] != none; }

  T* block_of(Index f) const {
    const Offset offset = layout_.offsets[f - part_.begin];
    if (leaves_part(f)) return context_[output_] + offset;
    return (offset < 0 ? stacks_.end() : stacks_.begin()) + offset;
  }

  void factor(Index f) {
    const kernels::Growth growth = run_.admit(f);
    const Index pivots = growth.own + growth.delayed;
    const Index border = tree_.fronts[f].border;
    T* panel = reserve(factor_entries(pivots, border));
    const FrontView<T> front{panel, panel + Offset{pivots + border} * pivots, block_of(f), pivots, border};
    const bool on_diagonal = growth.delayed == 0 && front.order() <= largest_cached<T> && try_diagonal(f, front);
    const Index eliminated = on_diagonal ? pivots : search_pivots(f, front, growth);
    if (!part_.inputs.empty()) release_inputs(f);

    if (eliminated < pivots) {
      set_aside(f, front, eliminated);
    } else if (leaves_part(f)) {
      run_.contribution(f) = {{{output_, layout_.offsets[f - part_.begin], border, border, border}}};
    }
    factors_.fronts[f - part_.begin] = {panel, eliminated, front.order() - eliminated};
    factors_.largest_order = std::max(factors_.largest_order, front.order());
    free_ = free_.subspan(factor_entries(eliminated, front.order() - eliminated));
  }

  bool try_diagonal(Index f, const FrontView<T>& front) {
    const Index stride = cpu::padded_order<T>(front.order());
    const View<T> whole = packed(cached_.data(), stride, front.order());
    std::fill_n(whole.data, stride * front.order(), T{});
    for (const Entry& entry : tree_.entries_of(f)) whole(entry.row, entry.col) = value_of(entry);
    for (const Index child : tree_.children_of(f)) {
      for_each_piece(child, tree_.row_map(child).data(), tree_.col_map(child).data(),
                     [&](View<const T> piece, const Index* rows, const Index* cols) {
                       cpu::extend_add(piece, rows, cols, 0, whole, 0);
                     });
    }
    return cpu::factor_on_diagonal(whole.data, run_.threshold, front);
  }

  /// Returns how many it found. The contribution block is assembled after the product, which then needs no zeros to
  /// start from. None of its rows or columns is ever exchanged.
  Index search_pivots(Index f, const FrontView<T>& front, kernels::Growth growth) {
    const FrontView<T> summed{front.panel, front.upper, nullptr, front.pivots, front.border};
    std::fill_n(front.panel, factor_entries(front.pivots, front.border), T{});
    const auto add_entries = [&](bool in_border) {  // Only a settled tree has any there.
      for (const Entry& entry : tree_.entries_of(f)) {
        if ((std::min(entry.row, entry.col) >= growth.own) != in_border) continue;
        front(growth(entry.row), growth(entry.col)) += value_of(entry);
      }
    };
    add_entries(false);
    list_addends(f, growth);
    for (const Addend& addend : addends_) cpu::extend_add(addend.block, addend.row_map, addend.col_map, summed);

    numbers_.resize(std::max<std::size_t>(numbers_.size(), kernels::PivotRecord<Index>::size(front.pivots)));
    const kernels::PivotRecord<Index> record{numbers_.data(), front.pivots};
    const Index found = cpu::factor_front(summed, run_.threshold, record.row_swaps(), record.column_order());
    record.eliminated() = found;
    if (!kept_diagonal({record.data, front.pivots})) run_.log.note(f, Pivoting({record.data, front.pivots}));

    const View<T> block = front.contribution_view();
    cpu::negated_product(front.panel_view().block(front.pivots, 0, front.border, found),
                         front.upper_view().row_range(0, found), block);
    add_entries(true);
    for (const Addend& addend : addends_) {
      cpu::extend_add(addend.block, addend.row_map, addend.col_map, front.pivots, block, front.pivots);
    }
    for (const Index child : tree_.children_of(f)) grown_blocks_.erase(child);
    return found;
  }

  T value_of(const Entry& entry) const {
    constexpr Offset ahead = 48;  // The values are read in an order that the hardware cannot foresee.
    if (tree_.entries.data() + tree_.entries.size() - &entry > ahead)
      __builtin_prefetch(values_ + (&entry)[ahead].source);
    return kernels::scaled(values_[entry.source], static_cast<int>(entry.exponent));
  }

  T* reserve(std::size_t entries) {
    if (free_.size() < entries) {
      const std::size_t step = std::max<std::size_t>(layout_.factor_entries / 8, 1 << 12);
      free_ = factors_.chunks.emplace_back(rt_, entries + step).span();
    }
    return free_.data();
  }

  /// The blocks of the children's contributions, with their places in the grown front.
  void list_addends(Index f, kernels::Growth growth) {
    maps_.clear();
    Index first_delayed = 0;
    for (const Index child : tree_.children_of(f)) {
      run_.log.append_map(child, tree_.row_map(child), growth, first_delayed, maps_);
      run_.log.append_map(child, tree_.col_map(child), growth, first_delayed, maps_);
      first_delayed += run_.log.delayed_by(child);
    }
    addends_.clear();
    const auto add = [&](View<const T> piece, const Index* rows, const Index* cols) {
      addends_.push_back({piece, rows, cols});
    };
    const Index* rows = maps_.data();
    for (const Index child : tree_.children_of(f)) {
      const Index order = run_.log.delayed_by(child) + tree_.fronts[child].border;
      const Index* cols = rows + order;
      if (const auto grown = grown_blocks_.find(child); grown != grown_blocks_.end()) {
        add(packed(grown->second.data(), order, order), rows, cols);
      } else {
        for_each_piece(child, rows, cols, add);
      }
      rows = cols + order;
    }
  }

  /// Calls `add` with each block of a child's contribution, and the parts of the two maps that belong to it.
  template <class Add>
  void for_each_piece(Index child, const Index* rows, const Index* cols, Add add) {
    if (child >= part_.begin)
      return add(packed(block_of(child), tree_.fronts[child].border, tree_.fronts[child].border), rows, cols);
    for (const Piece<T>& piece : run_.contribution(child)) {
      add(piece.block.in(context_), rows + piece.first_row, cols + piece.first_col);
    }
  }

  void release_inputs(Index f) {
    for (const Index child : tree_.children_of(f)) {
      if (child < part_.begin) run_.contribution(child).clear();
    }
  }

  /// Copies out the Schur complement of a front that delays pivots, and packs its factors as if it had never had them.
  void set_aside(Index f, const FrontView<T>& front, Index eliminated) {
    const Index order = front.order() - eliminated;
    const Index delayed = front.pivots - eliminated;
    std::vector<T> schur;
    schur.reserve(square(order));
    const auto append = [&](const T* first, Index size) { schur.insert(schur.end(), first, first + size); };
    for (Index j = eliminated; j < front.pivots; ++j) append(&front(eliminated, j), order);
    for (Index j = 0; j < front.border; ++j) {
      append(&front.upper_view()(eliminated, j), delayed);
      append(front.contribution_view().column(j), front.border);
    }
    const View<T> upper = packed(front.panel_view().column(eliminated), eliminated, order);
    for (Index j = 1; j < order; ++j) std::memmove(upper.column(j), &front(0, eliminated + j), eliminated * sizeof(T));

    if (leaves_part(f)) {
      run_.contribution(f) = {{{rt_.adopt(std::move(schur)), 0, order, order, order}}};
    } else {
      grown_blocks_.emplace(f, std::move(schur));
    }
  }

  FactorRun<T>& run_;
  runtime::Runtime& rt_;
  const AssemblyTree& tree_;
  const Part& part_;
  const BlockLayout& layout_;
  const TaskContext& context_;
  const Data<T>& output_;
  const T* values_;
  SubtreeFactors<T>& factors_;
  runtime::Buffer<T> stacks_;
  runtime::Buffer<T> cached_;
  std::span<T> free_;  ///< The rest of the last chunk of factors.
  std::unordered_map<Index, std::vector<T>> grown_blocks_;
  std::vector<Index> numbers_;
  std::vector<Index> maps_;
  std::vector<Addend> addends_;
};

}  // namespace

template <class T>
void start_subtree(FactorRun<T>& run, Index p) {
  const Part& part = run.partition.parts[p];
  Offset output_entries = 0;
  for (const Index crossing : part.outputs) {
    output_entries += square(run.structure.tree.fronts[run.partition.crossings[crossing].front].border);
  }
  const Data<T> output = run.devices.create(output_entries);
  Task task{.name = "subtree",
            .data = {read(run.values), write(output)},
            .priority = run.priority(p),
            .cost = {.flops = part.flops},
            .place = runtime::Place::cpu()};
  for (const Index crossing : part.inputs) {
    for (const Piece<T>& piece : run.contribution(run.partition.crossings[crossing].front)) {
      add_access(task.data, read(piece.block.data));
    }
  }
  task.cpu = [&run, &part, p, output](TaskContext& context) {
    const BlockLayout layout(run.structure.tree, run.partition, part);
    SubtreeTask<T>(run, p, layout, output, context).factor_all();
    if (context.cancelled()) return;
    run.add_progress(part.flops);
    run.finish(p);
  };
  run.submit(std::move(task));
}

#define SLUICE_INSTANTIATE(T) template void start_subtree(FactorRun<T>&, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
