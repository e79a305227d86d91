#include "batch/lockstep_factors.hpp"

#include "core/loops.hpp"

namespace sluice {

namespace lockstep = kernels::lockstep;

template <class T>
LockstepFactors<T>::LockstepFactors(Devices<T>& devices, const Import& import, FixedPivots pivots, int gpu)
    : devices_(devices),
      import_(import),
      pivots_(std::move(pivots)),
      gpu_(gpu),
      sources_{lend(devices.runtime(), import.source_places()), lend(devices.runtime(), import.source_starts())},
      elimination_(devices.runtime(), for_device(pivots_.elimination(devices.runtime(), import.pattern()), true)) {}

template <class T>
LockstepFactors<T>::Passes::Passes(runtime::Runtime& rt, const SparseRows& matrix, bool transposed,
                                   std::pair<StepList, StepList> lists)
    : forward(rt, std::move(lists.first)),
      backward(rt, std::move(lists.second)),
      transpose_layout(transposed ? transpose(rt, matrix) : Transposed{}),
      starts(lend(rt, (transposed ? transpose_layout.pattern : matrix).starts)),
      cols(lend(rt, (transposed ? transpose_layout.pattern : matrix).cols)),
      slots(lend(rt, transpose_layout.sources)) {}

/// A CPU keeps the natural order, in which a step mostly reads what the steps before it have read.
template <class T>
StepList LockstepFactors<T>::for_device(StepList list, bool makes_factors) const {
  if (gpu_ != none) list.sort_by_levels(makes_factors);
  return list;
}

template <class T>
auto LockstepFactors<T>::passes(bool transposed) -> const Passes& {
  std::optional<Passes>& kept = passes_[transposed ? 1 : 0];
  if (!kept) {
    auto [forward, backward] = pivots_.substitutions(devices_.runtime(), transposed);
    kept.emplace(devices_.runtime(), import_.pattern(), transposed,
                 std::pair(for_device(std::move(forward), false), for_device(std::move(backward), false)));
  }
  return *kept;
}

template <class T>
lockstep::Groups<T> LockstepFactors<T>::groups_in(const TaskContext& c) const {
  return {systems_, static_cast<Index>(import_.pattern().entries()), pivots_.entries(), c[values_], c[factors_]};
}

template <class T>
void LockstepFactors<T>::run(Task task) {
  task.place = place_of(gpu_);
  TaskGroup group(devices_.runtime());
  group.submit(std::move(task));
  group.wait();
}

template <class T>
Data<Index> LockstepFactors<T>::factor(const Data<T>& given) {
  const auto systems = static_cast<Offset>(given.size()) / import_.given_entries();
  if (systems != systems_) {
    systems_ = systems;
    values_ = devices_.create(groups() * lockstep::lanes * import_.pattern().entries());
    factors_ = devices_.create(groups() * lockstep::lanes * pivots_.entries());
  }
  Data<Index> failed = devices_.template create<Index>(systems_);
  const auto job_in = [&](const TaskContext& c) {
    return lockstep::Factoring<T>{groups_in(c),   elimination_.in(c), c[given], import_.given_entries(),
                                  sources_.in(c), c[failed]};
  };
  Task task{.name = "factor in lockstep",
            .data = {read(given), read(sources_.places), read(sources_.starts), write(values_), write(factors_),
                     write(failed)}};
  elimination_.add_reads(task.data);
  task.cpu = [&](TaskContext& c) {
    const lockstep::Factoring<T> job = job_in(c);
    runtime::parallel_for(devices_.runtime(), groups(), [&](Offset group) { lockstep::factor_on_cpu(job, group); });
  };
  task.cuda = [&](TaskContext& c) { devices_.gpu_kernels(c).factor_in_lockstep(job_in(c)); };
  run(std::move(task));
  return failed;
}

template <class T>
Data<lockstep::Verdict> LockstepFactors<T>::solve(const Data<T>& b, const Data<T>& x, bool transposed, bool conjugated,
                                                  double target) {
  const Passes& with = passes(transposed);
  const Index order = import_.pattern().order();
  const Offset group_work = Offset{order} * lockstep::Solving<T>::work_vectors * lockstep::lanes;
  // On the CPU, each of a few runs of groups has the work vectors of one.
  const Offset runs = gpu_ == none ? std::min<Offset>(groups(), devices_.runtime().workers()) : groups();
  const Data<T> work = devices_.create(runs * group_work);
  Data<lockstep::Verdict> verdicts = devices_.template create<lockstep::Verdict>(systems_);
  const auto job_in = [&](const TaskContext& c) {
    return lockstep::Solving<T>{groups_in(c), with.forward.in(c), with.backward.in(c), order,  c[with.starts],
                                c[with.cols], c[with.slots],      conjugated,          target, c[b],
                                c[x],         c[verdicts]};
  };
  Task task{.name = "solve in lockstep",
            .data = {read(values_), read(factors_), read(with.starts), read(with.cols), read(with.slots), read(b),
                     write(x), scratch(work), write(verdicts)}};
  with.forward.add_reads(task.data);
  with.backward.add_reads(task.data);
  task.cpu = [&](TaskContext& c) {
    const lockstep::Solving<T> job = job_in(c);
    T* const all_work = c[work];
    std::atomic<Offset> next = 0;
    runtime::parallel_for(devices_.runtime(), runs, [&](Offset run) {
      for (Offset group = next++; group < groups(); group = next++) {
        runtime::checkpoint();
        lockstep::solve_on_cpu(job, group, all_work + run * group_work);
      }
    });
  };
  task.cuda = [&](TaskContext& c) { devices_.gpu_kernels(c).solve_in_lockstep(job_in(c), c[work]); };
  run(std::move(task));
  return verdicts;
}

template <class T>
Array<T> LockstepFactors<T>::values_of(Offset system) {
  const Offset entries = import_.pattern().entries();
  const Data<T> of_group = devices_.create(entries * lockstep::lanes);
  run(devices_.copy(values_, system / lockstep::lanes * lockstep::lanes * entries, of_group, gpu_));
  const auto slots = runtime::acquire(of_group);
  return tabulate<T>(devices_.runtime(), entries,
                     [&](Offset e) { return slots[e * lockstep::lanes + system % lockstep::lanes]; });
}

#define SLUICE_INSTANTIATE(T) template class LockstepFactors<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
