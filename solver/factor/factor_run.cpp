#include "factor/factor_run.hpp"

namespace sluice {

template <class T>
FactorRun<T>::FactorRun(const FactorInputs<T>& inputs)
    : FactorInputs<T>(inputs),
      contributions_(inputs.partition.crossings.size()),
      alone_(inputs.devices, inputs.tally, [this](Task task) { group_.submit(std::move(task)); }),
      group_(inputs.devices.runtime()) {
  for (const Part& part : inputs.partition.parts) {
    if (part.inputs.empty() && part.ranks() == 1) ready_.push(count(missing_inputs_));
    missing_inputs_.push_back(count(part.inputs));
  }
}

template <class T>
void FactorRun<T>::factor_own_parts() {
  report_progress();
  start_ready_parts();
  this->request.progress ? group_.wait([this] { report_progress(); }) : group_.wait();
  assert(ready_.empty() && working_entries_ == 0 && "every part has finished");
}

template <class T>
void FactorRun<T>::report_progress() const {
  const Progress progress{std::min(flops_done_.load(), this->planned_flops), this->planned_flops};
  if (this->request.progress && !this->request.progress(progress)) throw runtime::Cancelled("the caller cancelled");
}

template <class T>
Task FactorRun<T>::task_of(Index part, int gpu, Index boost) const {
  const std::int64_t turn = this->partition.parts[part].ranks() == 1 ? part : 0;
  return {.priority = boost - (turn << 32), .place = place_of(gpu)};
}

template <class T>
kernels::Growth FactorRun<T>::admit(Index front) {
  const kernels::Growth growth = this->log.growth_of(front);
  if (growth.delayed == 0) return growth;
  const double added = this->form.added_flops(growth.own, this->structure.tree.fronts[front].border, growth.delayed);
  const int ranks = this->partition.parts[this->partition.part_of[front]].ranks();
  if (static_cast<double>(added_flops_ += std::llround(added / ranks)) > this->request.most_added_flops)
    throw Overgrown();
  return growth;
}

template <class T>
void FactorRun<T>::finish(Index part) {
  {
    const std::scoped_lock lock(mutex_);
    working_entries_ -= this->partition.parts[part].working_entries;
    for (const Index crossing : this->partition.parts[part].outputs) {
      const Index next = this->partition.crossings[crossing].to;
      if (--missing_inputs_[next] == 0 && this->partition.parts[next].ranks() == 1) ready_.push(next);
    }
  }
  start_ready_parts();
}

template <class T>
void FactorRun<T>::start_ready_parts() {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (ready_.empty()) return;
    const Index p = ready_.top();
    const Offset needed = this->partition.parts[p].working_entries;
    if (working_entries_ > 0 && working_entries_ + needed > this->partition.working_limit) return;
    working_entries_ += needed;
    ready_.pop();
    lock.unlock();
    start(p);
  }
}

template <class T>
void FactorRun<T>::start(Index p) {
  const Part::Schedule schedule = this->partition.parts[p].schedule;
  if (schedule == Part::Schedule::subtree) return factor_subtree(*this, p);
  Procedure procedure =
      schedule == Part::Schedule::forest ? factor_forest(*this, p) : factor_large_front(*this, p, alone_);
  advance_after({}, p, std::make_shared<Procedure>(std::move(procedure)));
}

/// Submits a small host task that reads what a part's procedure awaits, and lets it go on.
template <class T>
void FactorRun<T>::advance_after(std::span<const Data<Index>> awaited, Index p, std::shared_ptr<Procedure> procedure) {
  Task task = task_of(p, none, awaited.empty() ? 0 : 3);
  task.name = awaited.empty() ? "plan" : "next step";
  for (const Data<Index>& data : awaited) task.data.push_back(read(data));
  task.cpu = [this, awaited, p, procedure = std::move(procedure)](TaskContext& context) {
    std::vector<const Index*> addresses;
    for (const Data<Index>& data : awaited) addresses.push_back(context[data]);
    const std::span<const Data<Index>> next = procedure->advance(std::move(addresses));
    next.empty() ? finish(p) : advance_after(next, p, procedure);
  };
  group_.submit(std::move(task));
}

#define SLUICE_INSTANTIATE(T) template class FactorRun<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
