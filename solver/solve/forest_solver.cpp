#include <algorithm>

#include "solve/triangular.hpp"

namespace sluice {
namespace {

using kernels::SolveChild;
using kernels::SolveClass;
using kernels::SolveFront;
using kernels::SolveRun;

/// One GPU task for each batch and direction.
template <class T>
class ForestSolver final : public PartSolver<T> {
  using Base = PartSolver<T>;
  using Base::devices, Base::own_work, Base::task, Base::tree_, Base::work_;
  using typename Base::Submit;

  struct Level {
    Index first_front = 0;
    Index first_child = 0;
    std::vector<SolveRun> runs{};
  };

 public:
  ForestSolver(const SolveInputs<T>& inputs, const WorkVectors<T>& work, Index p) : Base(inputs, work, p) {
    Level next;
    for (const Batch<T>& batch : batches()) {
      levels_.push_back(next);
      next = {next.first_front + count(batch.fronts), next.first_child + count(batch.children)};
    }
    fronts_.resize(next.first_front);
    children_.resize(next.first_child);
    runtime::parallel_for(devices.runtime(), count(levels_), [&](Index b) { describe(batches()[b], levels_[b]); });
    fronts_handle_ = lend(devices.runtime(), fronts_);
    children_handle_ = lend(devices.runtime(), children_);
  }

  void forward(const Pass<T>& pass, const Submit& submit) const override {
    for (Index b = 0; b < count(levels_); ++b) {
      const runtime::Mode mode = b == 0 ? runtime::Mode::write : runtime::Mode::read_write;
      submit(on_batch("forward batch", b, pass,
                      {{own_work(), mode}, read(pass.vectors.data), read(pass.order), read(pass.exponents)},
                      [pass](TaskContext& c, GpuKernels<T>& kernels, const kernels::SolveBatch<T>& batch) {
                        kernels.forward_batch(pass.triangle, batch, pass.vectors.in(c), pass.numbering(c));
                      }));
    }
  }

  void backward(const Pass<T>& pass, const Submit& submit) const override {
    for (Index b = count(levels_) - 1; b >= 0; --b) {
      submit(on_batch(
          "backward batch", b, pass, {read_write(own_work())},
          [triangle = pass.triangle](TaskContext&, GpuKernels<T>& kernels, const kernels::SolveBatch<T>& batch) {
            kernels.backward_batch(triangle, batch);
          }));
    }
  }

  void store(const Pass<T>& pass, runtime::Mode mode, const Submit& submit) const override {
    Task all = task(
        "store",
        {read(own_work()), read(fronts_handle_), {pass.vectors.data, mode}, read(pass.order), read(pass.exponents)});
    submit(devices.with_gpu_body(std::move(all), [this, pass](TaskContext& c, GpuKernels<T>& kernels) {
      kernels.store_batch(c[fronts_handle_], count(fronts_), c[own_work()], pass.numbering(c), pass.vectors.in(c));
    }));
  }

  void copy_pivots(const Data<T>& pivots, const Submit& submit) const override {
    for (Index b = 0; b < count(levels_); ++b) {
      const Batch<T>& batch = batches()[b];
      Task one = task("copy pivots", {read(batch.factors), read(fronts_handle_), read_write(pivots)});
      submit(devices.with_gpu_body(std::move(one), [this, b, &batch, pivots](TaskContext& c, GpuKernels<T>& kernels) {
        kernels.copy_pivots(c[fronts_handle_] + levels_[b].first_front, count(batch.fronts), c[batch.factors],
                            c[pivots]);
      }));
    }
  }

 private:
  const std::vector<Batch<T>>& batches() const { return std::get<ForestFactors<T>>(this->factors[this->p_]).batches; }

  /// Lists the batch's fronts class by class.
  void describe(const Batch<T>& batch, Level& level) {
    Index next_front = level.first_front;
    Index next_child = level.first_child;
    for (const SolveClass kind : {SolveClass::grid, SolveClass::block, SolveClass::warp}) {
      SolveRun run{kind, next_front, next_front};
      for (Index i = 0; i < count(batch.members); ++i) {
        const Index f = batch.members[i];
        const Front& front = tree_.fronts[f];
        if (kernels::solve_class(front.pivots, front.order()) != kind) continue;
        fronts_[next_front++] = {batch.fronts[i].factors, work_.slots[f],    front.order(), front.pivots,
                                 batch.fronts[i].pivots,  front.first_pivot, next_child,    batch.fronts[i].children};
        for (const Index c : tree_.children_of(f)) {
          const Front& child = tree_.fronts[c];
          children_[next_child++] = {work_.slots[c], child.first_map, child.order(), child.pivots};
        }
        run = {kind,
               run.begin,
               next_front,
               std::max(run.most_pivots, front.pivots),
               std::max(run.largest_border, front.border),
               std::max(run.largest_order, front.order())};
      }
      if (run.end > run.begin) level.runs.push_back(run);
    }
  }

  /// A task that calls `body(context, kernels, batch)`, and uses `data` beside what describes the batch.
  template <class Body>
  Task on_batch(const char* name, Index b, const Pass<T>& pass, std::vector<runtime::Access> data, Body body) const {
    const std::vector<SolveRun>& runs = levels_[b].runs;
    const Data<T> mailbox = devices.create(runs.front().mailbox_rows() * work_.columns);
    const Data<T>& stored = batches()[b].factors;
    data.insert(data.end(),
                {read(stored), read(fronts_handle_), read(children_handle_), read(pass.maps), scratch(mailbox)});
    return devices.with_gpu_body(task(name, std::move(data)),
                                 [=, this, &runs, maps = pass.maps](TaskContext& c, GpuKernels<T>& kernels) {
                                   body(c, kernels,
                                        {runs, c[fronts_handle_], c[children_handle_], c[stored], c[maps],
                                         c[own_work()], work_.columns, c[mailbox]});
                                 });
  }

  std::vector<Level> levels_;
  Array<SolveFront> fronts_;
  Array<SolveChild> children_;
  Data<const SolveFront> fronts_handle_;
  Data<const SolveChild> children_handle_;
};

}  // namespace

template <class T>
std::unique_ptr<PartSolver<T>> make_forest_solver(const SolveInputs<T>& inputs, const WorkVectors<T>& work,
                                                  Index part) {
  return std::make_unique<ForestSolver<T>>(inputs, work, part);
}

#define SLUICE_INSTANTIATE(T) \
  template std::unique_ptr<PartSolver<T>> make_forest_solver(const SolveInputs<T>&, const WorkVectors<T>&, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
