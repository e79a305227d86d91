// The solves of a GPU with a forest, or with all parts of a tree at once.
#include <map>

#include "solve/tree_plan.hpp"
#include "solve/triangular.hpp"

namespace sluice {
namespace {

template <class T>
class TreeSolver final : public PartSolver<T> {
  using Base = PartSolver<T>;
  using Base::own_work, Base::task, Base::tree_, Base::view_, Base::work_;

 public:
  /// Takes the parts from `first` to `last`, and the work vectors of the last.
  TreeSolver(const FactorView<T>& view, const WorkVectors<T>& work, Index first, Index last)
      : Base(view, work, last), solved_{tree_} {
    const auto parts = std::span(view.partition.parts).subspan(first, last + 1 - first);
    solved_.first = std::ranges::min(parts, {}, &Part::begin).begin;
    solved_.fronts.resize(std::ranges::max(parts, {}, &Part::end).end - solved_.first);
    solved_.strips.reserve(solved_.fronts.size() * (tree_.is_symmetric() ? 1 : 2));
    solved_.stage_of.assign(solved_.fronts.size(), none);
    for (Index p = first; p <= last; ++p) {
      const auto* forest = std::get_if<ForestFactors<T>>(&view.factors[p]);
      forest != nullptr ? add_forest(p, *forest) : add_large_front(p);
    }
    for (Index k = 0; k < count(solved_.fronts); ++k) {
      if (solved_.stage_of[k] != none) solved_.members.push_back(solved_.first + k);
    }
    solved_.stages = count(stages_);
    solved_.number_rows();
    fronts_ = lend(rt(), solved_.fronts);
    strips_ = lend(rt(), solved_.strips);

    std::vector<kernels::SolveOutlet> outlets;
    for (const auto& [f, row] : solved_.outlets)
      outlets.push_back({work.slots[f], tree_.fronts[f].order(), tree_.fronts[f].border, row});
    outlets_ = adopt(rt(), std::move(outlets));
  }

  Offset extra_rows() const override { return solved_.rows; }

  void forward(const Pass<T>& pass, const Submit& submit) const override {
    plan_passes(pass.triangle);
    for (Index s = 0; s < solved_.stages; ++s) submit(on_stage(pass, s, s));
  }

  void backward(const Pass<T>& pass, const Submit& submit) const override {
    for (Index s = 0; s < solved_.stages; ++s)
      submit(on_stage({pass.triangle, {}, {}, {}, {}}, s, solved_.stages - 1 - s));
  }

  void store(const Pass<T>& pass, runtime::Mode mode, const Submit& submit) const override {
    const Lists& lists = lists_.at(pass.triangle);
    Task all = task("store", {read(own_work()),
                              read(fronts_),
                              read(lists.jobs),
                              {pass.vectors.data, mode},
                              read(pass.order),
                              read(pass.exponents)});
    submit(view_.devices.with_gpu_body(std::move(all), [this, pass, &lists](TaskContext& c, GpuKernels<T>& kernels) {
      kernels.store_solution({pass.triangle, tree_.symmetry, c[fronts_], nullptr, c[lists.jobs], count(lists.plan.jobs),
                              nullptr, nullptr, work(c), solved_.unknowns, pass.vectors.in(c), pass.numbering(c)});
    }));
  }

 private:
  /// A batch or a tile. Its handle may change from one factorization to the next.
  struct Storage {
    Index part;
    Index number;
  };

  struct Lists {
    const PassPlan plan;
    Data<const kernels::SolveJob> jobs;
    Data<const Index> links;
    Data<const Index> inbox_starts;

    Lists(runtime::Runtime& rt, PassPlan made)
        : plan(std::move(made)),
          jobs(lend(rt, plan.jobs)),
          links(lend(rt, plan.links)),
          inbox_starts(lend(rt, plan.inbox_starts)) {}
  };

  runtime::Runtime& rt() const { return view_.devices.runtime(); }

  const Data<T>& data_of(Storage storage) const {
    const auto& factors = view_.factors[storage.part];
    const auto* forest = std::get_if<ForestFactors<T>>(&factors);
    return forest != nullptr ? forest->batches[storage.number].factors
                             : std::get<LargeFront<T>>(factors).tiles[storage.number].top.data;
  }

  /// They follow the vectors of the roots that have outlets.
  View<T> work(const TaskContext& c) const {
    const Offset size = Offset{solved_.rows} * work_.columns;
    return packed(c[own_work()] + (own_work().size() - size), solved_.rows, work_.columns);
  }

  void add_front(Index f) {
    solved_.stage_of[f - solved_.first] = count(stages_) - 1;
    solved_.fronts[f - solved_.first].first_strip = count(solved_.strips);
    solved_.fronts[f - solved_.first].last_strip = count(solved_.strips) - 1;
  }

  /// Gives front f the columns of a block of the last storage, whose first entry is at (row, col) in the front.
  void add_strip(Index f, Offset offset, Offset stride, Index row, Index col, Index width) {
    if (width == 0) return;
    solved_.fronts[f - solved_.first].last_strip = count(solved_.strips);
    solved_.strips.push_back(
        {offset - row - col * stride, count(stages_.back()) - 1, static_cast<Index>(stride), col, col + width});
  }

  /// Where the factors may be paged, a new stage begins before they crowd the GPU.
  void add_forest(Index p, const ForestFactors<T>& forest) {
    const std::size_t room = view_.resident ? SIZE_MAX : rt().gpu_memory(this->part_.gpu) / 8;
    std::size_t bytes = 0;
    for (Index b = 0; b < count(forest.batches); ++b) {
      const Batch<T>& batch = forest.batches[b];
      if (bytes > 0 && bytes + batch.factors.bytes() > room) stages_.emplace_back(), bytes = 0;
      bytes += batch.factors.bytes();
      stages_.back().push_back({p, b});
      for (Index i = 0; i < count(batch.members); ++i) {
        const Index f = batch.members[i];
        const Offset offset = batch.fronts[i].factors;
        const Offset order = tree_.fronts[f].order();
        const Index pivots = tree_.fronts[f].pivots;
        const Index width = batch.fronts[i].pivots;  // with those that it has delayed
        add_front(f);
        add_strip(f, offset, order, 0, 0, pivots);
        if (tree_.is_symmetric()) continue;
        add_strip(f, offset + order * pivots, order, 0, pivots, width - pivots);
        add_strip(f, offset + order * width, width, 0, width, batch.fronts[i].border);
      }
    }
  }

  void add_large_front(Index p) {
    const Index f = view_.partition.parts[p].begin;
    add_front(f);
    for (const Strip<T>& strip : strips_of(view_, p)) {
      stages_.back().push_back({p, strip.tile});
      add_strip(f, strip.block.offset, strip.block.stride, strip.first_row, strip.first_col, strip.block.cols);
    }
  }

  /// Plans both passes of the solve that starts with this triangle, side by side, unless that has been done.
  void plan_passes(kernels::Triangle first) const {
    if (lists_.contains(first)) return;
    const auto [forward, backward] = view_.form.passes(is_transposed(first));
    const std::array triangles{forward.triangle, backward.triangle};
    std::array<PassPlan, 2> plans;
    runtime::parallel_for(rt(), 2, [&](Index k) { plans[k] = plan_pass(rt(), solved_, triangles[k]); });
    for (const Index k : {1, 0}) lists_.try_emplace(triangles[k], rt(), std::move(plans[k]));
  }

  /// The task for the stage whose turn in the pass it is.
  Task on_stage(const Pass<T>& pass, Index turn, Index stage) const {
    const Lists& lists = lists_.at(pass.triangle);
    const bool forward = is_forward(pass.triangle);
    const bool starts = forward && turn == 0;
    const auto table = view_.devices.template create<const void*>(kernels::address_table_size(count(stages_[stage])));
    Task one = task("solve tree", {starts ? write(own_work()) : read_write(own_work()), read(fronts_), read(strips_),
                                   read(outlets_), read(lists.jobs), read(lists.links), read(lists.inbox_starts),
                                   read(pass.vectors.data), read(pass.order), read(pass.exponents), scratch(table)});
    for (const Storage storage : stages_[stage]) one.data.push_back(read(data_of(storage)));
    return view_.devices.with_gpu_body(std::move(one), [=, this, &lists](TaskContext& c, GpuKernels<T>& kernels) {
      std::vector<const void*> addresses;
      for (const Storage storage : stages_[stage]) addresses.push_back(c[data_of(storage)]);
      const auto cross = [&] { kernels.cross_outlets(c[outlets_], count(outlets_), work(c), c[own_work()], forward); };
      const Index first = lists.plan.stage_starts[turn];
      if (starts) kernels.clear(work(c).data, Offset{solved_.rows} * work_.columns);
      if (!forward && turn == 0) cross();
      kernels.solve_tree({pass.triangle, tree_.symmetry, c[fronts_], c[strips_], c[lists.jobs] + first,
                          lists.plan.stage_starts[turn + 1] - first, c[lists.links], c[lists.inbox_starts], work(c),
                          solved_.unknowns, pass.vectors.in(c), pass.numbering(c)},
                         addresses, c[table]);
      if (forward && turn + 1 == solved_.stages) cross();
    });
  }

  SolvedFronts solved_;
  std::vector<std::vector<Storage>> stages_{1};
  Data<const kernels::SolveFront> fronts_;
  Data<const kernels::SolveStrip> strips_;
  Data<kernels::SolveOutlet> outlets_;
  mutable std::map<kernels::Triangle, Lists> lists_;  ///< Each is made when it is first needed.
};

}  // namespace

template <class T>
std::unique_ptr<PartSolver<T>> make_tree_solver(const FactorView<T>& view, const WorkVectors<T>& work, Index first,
                                                Index last) {
  return std::make_unique<TreeSolver<T>>(view, work, first, last);
}

#define SLUICE_INSTANTIATE(T) \
  template std::unique_ptr<PartSolver<T>> make_tree_solver(const FactorView<T>&, const WorkVectors<T>&, Index, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
