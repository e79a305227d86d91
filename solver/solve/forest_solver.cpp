// The solves with a forest.
#include "solve/forest_schedule.hpp"

namespace sluice {
namespace {

/// One GPU task for each launch of small fronts, and for each level of large ones.
template <class T>
class ForestSolver final : public PartSolver<T> {
  using Base = PartSolver<T>;
  using Base::own_work, Base::task, Base::view_, Base::work_;

 public:
  ForestSolver(const FactorView<T>& view, const WorkVectors<T>& work, Index p)
      : Base(view, work, p),
        schedule_(schedule_forest(view, work.slots, p)),
        fronts_(lend(view_.devices.runtime(), schedule_.fronts)),
        children_(lend(view_.devices.runtime(), schedule_.children)),
        crew_starts_(lend(view_.devices.runtime(), schedule_.crew_starts)) {}

  void forward(const Pass<T>& pass, const Submit& submit) const override {
    std::vector<Task> tasks = upward_tasks(pass, true);
    tasks.front().data.front().mode = runtime::Mode::write;
    for (Task& one : tasks) submit(std::move(one));
  }

  void backward(const Pass<T>& pass, const Submit& submit) const override {
    std::vector<Task> tasks = upward_tasks(pass, false);
    for (auto one = tasks.rbegin(); one != tasks.rend(); ++one) submit(std::move(*one));
  }

  void store(const Pass<T>& pass, runtime::Mode mode, const Submit& submit) const override {
    Task all = task(
        "store", {read(own_work()), read(fronts_), {pass.vectors.data, mode}, read(pass.order), read(pass.exponents)});
    submit(view_.devices.with_gpu_body(std::move(all), [this, pass](TaskContext& c, GpuKernels<T>& kernels) {
      kernels.store_batch(c[fronts_], count(fronts_), c[own_work()], pass.numbering(c), pass.vectors.in(c));
    }));
  }

 private:
  const Data<T>& factors_of(Index level) const {
    return std::get<ForestFactors<T>>(view_.factors[this->p_]).batches[level].factors;
  }

  /// The tasks of a pass, from the leaves up. The first access of each is to the work vectors.
  std::vector<Task> upward_tasks(Pass<T> pass, bool forward) const {
    if (!forward) pass = {pass.triangle, pass.maps, {}, {}, {}};  // only going forward do they read b
    std::vector<Task> tasks;
    for (const kernels::SmallFronts& small : schedule_.launches) tasks.push_back(on_small(pass, small));
    for (Index b = 0; b < count(schedule_.levels); ++b) {
      if (schedule_.levels[b].size() > 0) tasks.push_back(on_large(pass, b));
    }
    return tasks;
  }

  Task on_small(const Pass<T>& pass, const kernels::SmallFronts& small) const {
    const Data<Index> flags = view_.devices.template create<Index>(Offset{small.end - small.begin} * work_.columns + 1);
    Task one = task_for("solve small fronts", pass);
    one.data.insert(one.data.end(), {read(crew_starts_), scratch(flags)});
    for (Index l = 0; l < small.levels; ++l) one.data.push_back(read(factors_of(small.first_level + l)));
    return view_.devices.with_gpu_body(std::move(one), [=, this](TaskContext& c, GpuKernels<T>& kernels) {
      std::vector<const T*> levels(small.levels);
      for (Index l = 0; l < small.levels; ++l) levels[l] = c[factors_of(small.first_level + l)];
      kernels.solve_small(on_device(pass, c), small, c[crew_starts_], levels, c[flags]);
    });
  }

  Task on_large(const Pass<T>& pass, Index b) const {
    const Data<T> mailbox =
        view_.devices.create(kernels::mailbox_size(schedule_.levels[b].mailbox_rows() * work_.columns));
    Task one = task_for("solve large fronts", pass);
    one.data.insert(one.data.end(), {read(factors_of(b)), scratch(mailbox)});
    return view_.devices.with_gpu_body(std::move(one), [=, this](TaskContext& c, GpuKernels<T>& kernels) {
      kernels.solve_large(on_device(pass, c), schedule_.levels[b], c[factors_of(b)], c[mailbox]);
    });
  }

  Task task_for(const char* name, const Pass<T>& pass) const {
    return task(name, {read_write(own_work()), read(fronts_), read(children_), read(pass.maps), read(pass.vectors.data),
                       read(pass.order), read(pass.exponents)});
  }

  kernels::SolvePass<T> on_device(const Pass<T>& pass, const TaskContext& c) const {
    return {pass.triangle, this->tree_.symmetry, c[fronts_],         c[children_],     c[pass.maps],
            c[own_work()], work_.columns,        pass.vectors.in(c), pass.numbering(c)};
  }

  const ForestSchedule schedule_;
  Data<const kernels::SolveFront> fronts_;
  Data<const kernels::SolveChild> children_;
  Data<const Index> crew_starts_;
};

}  // namespace

template <class T>
std::unique_ptr<PartSolver<T>> make_forest_solver(const FactorView<T>& view, const WorkVectors<T>& work, Index part) {
  return std::make_unique<ForestSolver<T>>(view, work, part);
}

#define SLUICE_INSTANTIATE(T) \
  template std::unique_ptr<PartSolver<T>> make_forest_solver(const FactorView<T>&, const WorkVectors<T>&, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
