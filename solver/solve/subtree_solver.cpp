#include "sluice/kernels/cpu.hpp"
#include "solve/triangular.hpp"

namespace sluice {
namespace {

namespace cpu = kernels::cpu;

/// One CPU task for each direction.
template <class T>
class SubtreeSolver final : public PartSolver<T> {
  using Base = PartSolver<T>;
  using Base::own_work, Base::part_, Base::task, Base::tree_, Base::work_;
  using typename Base::Submit;

  /// The addresses that a task's loop needs, looked up once.
  struct Site {
    const SubtreeSolver& solver;
    const Pass<T>& pass;
    const TaskContext& context;
    T* work = context[solver.own_work()];

    View<T> work_of(Index f) const {
      return packed(work + solver.work_.slots[f] * solver.work_.columns, solver.tree_.fronts[f].order(),
                    solver.work_.columns);
    }
    kernels::ChildVectors<T> vectors_of(Index child, const Index* maps) const {
      if (child < solver.part_.begin) return solver.vectors_of(child, pass, context);
      const Front& front = solver.tree_.fronts[child];
      return {work_of(child).row_range(front.pivots, front.order()), maps + front.first_map};
    }
  };

 public:
  using Base::Base;

  void forward(const Pass<T>& pass, const Submit& submit) const override {
    Task all =
        task("forward subtree",
             {write(own_work()), read(pass.vectors.data), read(pass.maps), read(pass.order), read(pass.exponents)},
             runtime::Mode::read);
    all.cpu = [this, pass](TaskContext& context) {
      const Site site{*this, pass, context};
      const View<const T> b = pass.vectors.in(context);
      const kernels::Numbering numbering = pass.numbering(context);
      const Index* maps = context[pass.maps];
      for (Index f = part_.begin; f < part_.end; ++f) {
        const View<T> work = site.work_of(f);
        cpu::load_vectors(b, numbering.from(tree_.fronts[f].first_pivot), tree_.fronts[f].pivots, work);
        for (const Index child : tree_.children_of(f)) cpu::add_child_vectors(site.vectors_of(child, maps), work);
        cpu::solve_front(pass.triangle, factors_of(f), work);
      }
    };
    submit(std::move(all));
  }

  void backward(const Pass<T>& pass, const Submit& submit) const override {
    Task all = task("backward subtree", {read_write(own_work()), read(pass.maps)}, runtime::Mode::read_write);
    all.cpu = [this, pass](TaskContext& context) {
      const Site site{*this, pass, context};
      const Index* maps = context[pass.maps];
      for (Index f = part_.end - 1; f >= part_.begin; --f) {
        const View<T> work = site.work_of(f);
        cpu::solve_front(pass.triangle, factors_of(f), work);
        for (const Index child : tree_.children_of(f)) cpu::send_child_vectors(work, site.vectors_of(child, maps));
      }
    };
    submit(std::move(all));
  }

  void store(const Pass<T>& pass, runtime::Mode mode, const Submit& submit) const override {
    Task all = task("store", {read(own_work()), {pass.vectors.data, mode}, read(pass.order), read(pass.exponents)});
    all.cpu = [this, pass](TaskContext& context) {
      const Site site{*this, pass, context};
      const View<T> x = pass.vectors.in(context);
      const kernels::Numbering numbering = pass.numbering(context);
      for (Index f = part_.begin; f < part_.end; ++f) {
        const Front& front = tree_.fronts[f];
        cpu::store_vectors(site.work_of(f).row_range(0, front.pivots), numbering.from(front.first_pivot), x);
      }
    };
    submit(std::move(all));
  }

  void copy_pivots(const Data<T>& pivots, const Submit& submit) const override {
    Task all = task("copy pivots", {read_write(pivots)});
    all.cpu = [this, pivots](TaskContext& context) {
      T* next = context[pivots] + tree_.fronts[part_.begin].first_pivot;
      for (Index f = part_.begin; f < part_.end; ++f) {
        const kernels::FrontView<const T> front = factors_of(f);
        for (Index i = 0; i < front.pivots; ++i) *next++ = front(i, i);
      }
    };
    submit(std::move(all));
  }

 private:
  kernels::FrontView<const T> factors_of(Index f) const {
    const Front& front = tree_.fronts[f];
    const T* panel = std::get<SubtreeFactors<T>>(this->factors[this->p_]).panels[f - part_.begin];
    return {panel, panel + Offset{front.order()} * front.pivots, nullptr, front.pivots, front.border};
  }
};

}  // namespace

template <class T>
std::unique_ptr<PartSolver<T>> make_subtree_solver(const SolveInputs<T>& inputs, const WorkVectors<T>& work,
                                                   Index part) {
  return std::make_unique<SubtreeSolver<T>>(inputs, work, part);
}

#define SLUICE_INSTANTIATE(T) \
  template std::unique_ptr<PartSolver<T>> make_subtree_solver(const SolveInputs<T>&, const WorkVectors<T>&, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
