#include "factor/factor_run.hpp"

namespace sluice {

Offset working_limit(const Target& target) {
  return target.gpus * std::min<Offset>(target.gpu_entries / 3, Offset{3} << 30);
}

template <class T>
FactorRun<T>::FactorRun(const FactorInputs<T>& inputs)
    : FactorInputs<T>(inputs), contributions_(inputs.partition.crossings.size()), group_(inputs.devices.runtime()) {
  for (const Part& part : inputs.partition.parts) {
    if (part.inputs.empty()) ready_.push(count(missing_inputs_));
    missing_inputs_.push_back(count(part.inputs));
  }
}

template <class T>
void FactorRun<T>::run(const FactorRequest& request) {
  most_added_flops_ = request.most_added_flops;
  const auto& progress = request.progress;
  const auto report = [&] {
    const double total = this->structure.factor_flops;
    if (!progress({std::min(flops_done_.load(), total), total})) throw runtime::Cancelled("the caller cancelled");
  };
  if (progress) report();
  start_ready_parts();
  progress ? group_.wait(report) : group_.wait();
}

template <class T>
kernels::Growth FactorRun<T>::admit(Index front) {
  const kernels::Growth growth = this->log.growth_of(front);
  if (growth.delayed == 0) return growth;
  const double added = flops_added_by_delays(growth.own, this->structure.tree.fronts[front].border, growth.delayed);
  if ((added_flops_ += added) > most_added_flops_) throw Overgrown();
  return growth;
}

template <class T>
void FactorRun<T>::finish(Index part) {
  {
    const std::scoped_lock lock(mutex_);
    working_entries_ -= this->partition.parts[part].working_entries;
    for (const Index crossing : this->partition.parts[part].outputs) {
      const Index next = this->partition.crossings[crossing].to;
      if (next != none && --missing_inputs_[next] == 0) ready_.push(next);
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
    const Part& part = this->partition.parts[p];
    if (working_entries_ > 0 && working_entries_ + part.working_entries > working_limit(this->target)) return;
    working_entries_ += part.working_entries;
    ready_.pop();
    lock.unlock();

    if (part.kind == Part::Kind::subtree) {
      start_subtree(*this, p);
      continue;
    }
    const auto start = part.kind == Part::Kind::forest ? start_forest<T> : start_tiled_front<T>;
    submit({.name = "plan",
            .priority = priority(p),
            .place = runtime::Place::cpu(),
            .cpu = [this, p, start](TaskContext&) { start(*this, p); }});
  }
}

#define SLUICE_INSTANTIATE(T) template class FactorRun<T>;
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
