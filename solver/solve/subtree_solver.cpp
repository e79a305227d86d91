// The solves with a subtree.
#include "sluice/kernels/sweep.hpp"
#include "solve/triangular.hpp"

namespace sluice {
namespace {

namespace cpu = kernels::cpu;

/// One CPU task for each direction. The fronts all work in one set of vectors, the *joint* ones, which have a row for
/// each of their pivots and then the borders of the part's roots. Only those roots have work vectors of their own, for
/// their parents to use.
template <class T>
class SubtreeSolver final : public PartSolver<T> {
  using Base = PartSolver<T>;
  using Base::own_work, Base::part_, Base::task, Base::tree_, Base::view_, Base::work_;

  /// The rows of the joint vectors that make up each front's border.
  struct Borders {
    Array<Index> rows;
    Offset first_map = 0;

    const Index* of(const Front& front) const { return rows.data() + (front.first_map - first_map); }
  };

 public:
  SubtreeSolver(const FactorView<T>& view, const WorkVectors<T>& work, Index p)
      : Base(view, work, p),
        first_pivot_(tree_.fronts[part_.begin].first_pivot),
        pivots_(tree_.fronts[part_.end - 1].first_pivot + tree_.fronts[part_.end - 1].pivots - first_pivot_),
        rows_(pivots_) {
    for (const Index crossing : part_.outputs) {
      const Front& root = tree_.fronts[view_.partition.crossings[crossing].front];
      rows_ += root.border;
      rows_of_roots_ += root.order();
    }
  }

  Offset extra_rows() const override { return rows_; }

  void forward(const Pass<T>& pass, const Submit& submit) const override {
    Task all =
        task("forward subtree", {write(own_work()), read(pass.vectors.data), read(pass.order), read(pass.exponents)},
             runtime::Mode::read);
    all.cpu = [this, pass](TaskContext& context) {
      const View<T> w = joint(context);
      cpu::load_vectors(pass.vectors.in(context), pass.numbering(context).from(first_pivot_), pivots_, w);
      for_each_link(part_.inputs, pass, context, [&](T& outside, T& inside) { inside += outside; });
      sweep(pass, w);
      for_each_link(part_.outputs, pass, context, [&](T& outside, T& inside) { outside = inside; });
    };
    submit(std::move(all));
  }

  void backward(const Pass<T>& pass, const Submit& submit) const override {
    Task all = task("backward subtree", {read_write(own_work())}, runtime::Mode::read_write);
    all.cpu = [this, pass](TaskContext& context) {
      for_each_link(part_.outputs, pass, context, [&](T& outside, T& inside) { inside = outside; });
      sweep(pass, joint(context));
      for_each_link(part_.inputs, pass, context, [&](T& outside, T& inside) { outside = inside; });
    };
    submit(std::move(all));
  }

  void store(const Pass<T>& pass, runtime::Mode mode, const Submit& submit) const override {
    Task all = task("store", {read(own_work()), {pass.vectors.data, mode}, read(pass.order), read(pass.exponents)});
    all.cpu = [this, pass](TaskContext& context) {
      cpu::store_vectors(joint(context).row_range(0, pivots_), pass.numbering(context).from(first_pivot_),
                         pass.vectors.in(context));
    };
    submit(std::move(all));
  }

 private:
  const SubtreeFactors<T>& factors() const { return std::get<SubtreeFactors<T>>(view_.factors[this->p_]); }

  View<T> joint(const TaskContext& context) const {
    return packed(context[own_work()] + rows_of_roots_ * work_.columns, rows_, work_.columns);
  }

  const Array<Index>& maps_for(const Pass<T>& pass) const {
    return is_lower(pass.triangle) || tree_.col_maps.empty() ? tree_.row_maps : tree_.col_maps;
  }

  /// The row of the joint vectors for a row of a front.
  Index row_in(const Front& front, Index position, const Borders& borders) const {
    return position < front.pivots ? front.first_pivot - first_pivot_ + position
                                   : borders.of(front)[position - front.pivots];
  }

  /// They are made by the first task that needs them, without a lock: the part's tasks never run side by side.
  const Borders& borders_for(const Pass<T>& pass) const {
    const Array<Index>& maps = maps_for(pass);
    std::optional<Borders>& kept = borders_[&maps == &tree_.row_maps ? 0 : 1];
    if (kept) return *kept;
    const Offset first_map = tree_.fronts[part_.begin].first_map;
    const Front& last = tree_.fronts[part_.end - 1];
    Borders borders{Array<Index>(last.first_map + last.border - first_map), first_map};
    Index free_row = pivots_;
    for (Index f = part_.end - 1; f >= part_.begin; --f) {
      const Front& front = tree_.fronts[f];
      Index* rows = borders.rows.data() + (front.first_map - first_map);
      const bool is_root = front.parent == none || front.parent >= part_.end;
      for (Index i = 0; i < front.border; ++i) {
        rows[i] = is_root ? free_row++ : row_in(tree_.fronts[front.parent], maps[front.first_map + i], borders);
      }
    }
    return kept.emplace(std::move(borders));
  }

  /// Pairs each border entry in the work vectors of the crossings' fronts with its place in the joint vectors.
  template <class Visit>
  void for_each_link(const std::vector<Index>& crossings, const Pass<T>& pass, const TaskContext& context,
                     Visit visit) const {
    const View<T> w = joint(context);
    const Borders& borders = borders_for(pass);
    for (const Index crossing : crossings) {
      const Index f = view_.partition.crossings[crossing].front;
      const Front& front = tree_.fronts[f];
      const Index* map = maps_for(pass).data() + front.first_map;
      const View<T> outside = this->work_of(f).in(context).row_range(front.pivots, front.order());
      for (Index i = 0; i < front.border; ++i) {
        const Index row = f < part_.begin ? row_in(tree_.fronts[front.parent], map[i], borders) : borders.of(front)[i];
        for (Index j = 0; j < w.cols; ++j) visit(outside(i, j), w(row, j));
      }
    }
  }

  void sweep(const Pass<T>& pass, View<T> w) const {
    const runtime::Buffer<T> scratch(view_.devices.runtime(), Offset{factors().largest_order} * w.cols);
    cpu::sweep_fronts<T>(pass.triangle, tree_.symmetry, factors().fronts, pivots_, borders_for(pass).rows, w,
                         scratch.data());
  }

  Index first_pivot_;
  Index pivots_;
  Index rows_;                ///< Of the joint vectors.
  Offset rows_of_roots_ = 0;  ///< Of the work vectors that lie before them.
  mutable std::optional<Borders> borders_[2];
};

}  // namespace

template <class T>
std::unique_ptr<PartSolver<T>> make_subtree_solver(const FactorView<T>& view, const WorkVectors<T>& work, Index part) {
  return std::make_unique<SubtreeSolver<T>>(view, work, part);
}

#define SLUICE_INSTANTIATE(T) \
  template std::unique_ptr<PartSolver<T>> make_subtree_solver(const FactorView<T>&, const WorkVectors<T>&, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
