// One panel of a large front, from its assembled columns to factors on every rank that needs them.
//
// It speculates: the planned pivots are taken on trust, and the multipliers are tested afterwards. On a grid of several
// rows the owner factors only the square of pivots and sends that down, and each rank solves for its own rows below it.
// All then agree on one flag. Only a panel that has failed is gathered on its owner and searched.
#pragma once

#include "factor/factor_run.hpp"

namespace sluice {

template <class T>
class PanelSteps {
 public:
  PanelSteps(FactorRun<T>& run, Index p, Owners<T>& owners, const LargeFront<T>& front, Index s)
      : run_(run),
        p_(p),
        owners_(owners),
        front_(front),
        s_(s),
        panel_(front.layout.panels()[s]),
        holds_(front.col == panel_.col),
        owns_(front.factors(panel_)),
        is_whole_(front.layout.grid().rows == 1),
        own_rows_(holds_ ? front.open_rows_of(s) : Block<T>()),
        columns_(front.layout.grid().size() == 1
                     ? own_rows_
                     : owners.parcel_from(front, front.row, panel_.col, front.layout.panel_rows(s, front.row),
                                          panel_.width)),
        record_(new_numbers(PivotRecord::size(panel_.width))),
        pairs_(planned_pairs()) {}

  /// Columns that the panel before has rejected will hardly pass as they stand.
  bool may_speculate() const { return panel_.carried == 0; }
  PlannedPairs pairs() const { return pairs_.on_host; }

  /// Returns the flag that all ranks have agreed on. It is set if a planned pivot has failed.
  Data<Index> speculate() {
    std::vector<Data<Index>> flags;
    if (is_whole_ && owns_) {
      has_searched_ = gpu() == none;
      if (!has_searched_) backup_ = new_block(run_.devices, own_rows_.rows, own_rows_.cols);
      flags.push_back(try_pivots(own_rows_, backup_, own_rows_));
    } else if (holds_) {
      const Block<T> square = owners_.parcel_from(front_, panel_.row, panel_.col, panel_.width, panel_.width);
      if (owns_) flags.push_back(try_pivots(own_rows_.row_range(0, panel_.width), square, square));
      owners_.send_down(front_, square, true);
      flags.push_back(solve_below(square));
    }
    return owners_.agree(front_, s_, std::move(flags));
  }

  /// The numbers of the `PivotRecord` of a speculation that has passed.
  std::vector<Index> planned_record() const {
    std::vector<Index> numbers(PivotRecord::size(panel_.width));
    const PivotRecord planned{numbers.data(), panel_.width};
    planned.eliminated() = panel_.width;
    for (Index k = 0; k < panel_.width; ++k) {
      planned.row_swaps()[k] = planned.column_order()[k] = k;
      planned.pairs()[k] = pairs().opens(k) ? 1 : 0;
    }
    return numbers;
  }

  /// Tests pivots against whole columns, but takes them from the owner's rows. Returns the `PivotRecord`.
  Data<Index> search() const {
    const Block<T> whole = is_whole_ ? own_rows_ : owners_.gather_panel(front_, s_);
    if (owns_ && !has_searched_) {
      compute("panel", whole, factoring_flops(whole), {read_write(whole.data), read(backup_.data), write(record_)},
              [whole, backup = backup_, search = searching(whole)](TaskContext& c, TileKernels<T>& kernels) {
                if (!backup.empty()) kernels.copy(backup.in(c), whole.in(c), nullptr);
                search(c, kernels);
              });
    }
    owners_.tell_all(front_, record_);
    if (!is_whole_) owners_.scatter_panel(front_, s_, whole, columns_);
    return record_;
  }

  /// After either way: returns this rank's `Layout::panel_rows` of the factored panel, which the tiles keep too.
  Block<T> share() const {
    if (front_.layout.grid().size() == 1 || columns_.empty()) return columns_;
    if (is_whole_ && owns_) owners_.copy(own_rows_, columns_, runtime::Mode::write, urgent_task());
    owners_.send_along(front_, columns_);
    if (!is_whole_ && !own_rows_.empty())
      owners_.copy(last_rows(columns_, own_rows_.rows), own_rows_, runtime::Mode::read_write, run_.task_of(p_, gpu()));
    return columns_;
  }

 private:
  using PivotRecord = kernels::PivotRecord<Index>;

  /// The pairs that are planned for the panel, on the host and for its tasks.
  struct Pairs {
    PlannedPairs on_host;
    Data<const std::uint8_t> all;
    Offset first = 0;

    PlannedPairs in(const TaskContext& c) const {
      return all ? PlannedPairs{c[all] + first, on_host.begin, on_host.end} : PlannedPairs{};
    }
  };

  Pairs planned_pairs() const {
    const AssemblyTree& tree = run_.structure.tree;
    const PlannedPairs whole = tree.pairs_of(run_.partition.parts[p_].begin);
    if (panel_.first_position >= whole.end) return {};
    const std::uint8_t* flags = whole.flags + panel_.first_position;
    const Index end = std::min(panel_.width, panel_.carried + whole.end - panel_.first_position);
    return {{flags, panel_.carried, end}, run_.structure.pairs, flags - tree.pairs.data()};
  }

  int gpu() const { return front_.tile_of(s_).gpu; }
  Data<Index> new_numbers(Offset size) const {
    return run_.devices.template create<Index>(size, {.owner = front_.layout.rank_of(panel_)});
  }

  /// The body that searches `block` for pivots, and writes the record.
  auto searching(const Block<T>& block) const {
    const Index candidates = std::min(front_.layout.rows().summed[front_.row] - front_.done_rows(), block.rows);
    return [=, &form = run_.form, rule = run_.rule, pairs = pairs_, record = record_](TaskContext& c,
                                                                                      TileKernels<T>& kernels) {
      form.factor_panel(kernels, block.in(c), candidates, pairs.in(c), rule, {c[record], block.cols});
    };
  }

  /// Copies `given`, unless `copy` is empty, and factors `target`, which is one of the two. Returns a flag that is set
  /// unless the planned pivots were taken. On the CPU a search finds that out as quickly as a speculation.
  Data<Index> try_pivots(const Block<T>& given, const Block<T>& copy, const Block<T>& target) const {
    Data<Index> failed = new_numbers(1);
    const Data<Index> record = gpu() == none ? record_ : Data<Index>();
    const runtime::Access source = target.data == given.data ? read_write(given.data) : read(given.data);
    compute("speculate panel", target, factoring_flops(target),
            {source, write(copy.data), write(record), write(failed)},
            [=, &devices = run_.devices, &form = run_.form, rule = run_.rule, pairs = pairs_,
             search = searching(target)](TaskContext& c, TileKernels<T>& kernels) {
              if (!copy.empty()) kernels.copy(given.in(c), copy.in(c), nullptr);
              if (!record) {
                form.speculate_panel(devices.gpu_kernels(c), target.in(c), pairs.in(c), pairs.on_host, rule, c[failed]);
                return;
              }
              search(c, kernels);
              *c[failed] = form.kept_plan({c[record], target.cols}, pairs.on_host) ? 0 : 1;
            });
    return failed;
  }

  /// Fills `columns_` from the factored square and the rank's own rows. Returns a flag that is set if those fail.
  Data<Index> solve_below(const Block<T>& square) const {
    Data<Index> failed = new_numbers(1);
    const Block<T> given = last_rows(own_rows_, own_rows_.rows - (owns_ ? panel_.width : 0));
    const Block<T> head = columns_.row_range(0, columns_.rows - given.rows);
    const Block<T> below = last_rows(columns_, given.rows);
    const Block<T> turned = new_block(run_.devices, front_.layout.is_symmetric() ? square.rows : 0, square.cols);
    compute("solve below", below, 1.0 * below.rows * square.rows * square.cols,
            {read(square.data), read(given.data), write(columns_.data), scratch(turned.data), write(failed)},
            [=, rule = run_.rule](TaskContext& c, TileKernels<T>& kernels) {
              if (!head.empty()) kernels.copy(square.in(c), head.in(c), nullptr);
              if (!below.empty()) kernels.copy(given.in(c), below.in(c), nullptr);
              if (!turned.empty()) kernels.transpose(square.in(c), rule.symmetry, turned.in(c));
              kernels.solve_below(square.in(c), (turned.empty() ? square : turned).in(c), rule, below.in(c), c[failed]);
            });
    return failed;
  }

  double factoring_flops(const Block<T>& block) const {
    return run_.form.flops(block.cols, 0) + 1.0 * (block.rows - block.cols) * block.cols * block.cols;
  }

  Task urgent_task() const {
    Task task = run_.task_of(p_, gpu(), 2);
    task.urgent = true;
    return task;
  }

  void compute(const char* name, const Block<T>& block, double flops, std::vector<runtime::Access> data,
               typename Owners<T>::Body body) const {
    data.push_back(read(pairs_.all));
    owners_.compute(moving<T>(urgent_task(), 8.0 * block.rows * block.cols, block.cols), name, std::move(data), flops,
                    std::move(body));
  }

  FactorRun<T>& run_;
  const Index p_;
  Owners<T>& owners_;
  const LargeFront<T>& front_;
  const Index s_;
  const Panel panel_;
  const bool holds_;         ///< The rank is in the panel's column of the grid.
  const bool owns_;          ///< It has the pivots' rows too.
  const bool is_whole_;      ///< The grid has one row, so the owner has all of the panel, and factors it in its tile.
  const Block<T> own_rows_;  ///< The open rows of the panel's tile.
  const Block<T> columns_;
  const Data<Index> record_;
  const Pairs pairs_;
  Block<T> backup_;
  bool has_searched_ = false;
};

}  // namespace sluice
