// The values and factors of systems in lockstep, on the CPU or on the first GPU.
#pragma once

#include "batch/recurrences.hpp"
#include "core/import.hpp"
#include "solve/gpu_values.hpp"

namespace sluice {

/// A `StepList` with the handles through which tasks read it.
class SharedSteps {
 public:
  SharedSteps(runtime::Runtime& rt, StepList list)
      : list_(std::move(list)),
        steps_(lend(rt, list_.steps)),
        terms_(lend(rt, list_.terms)),
        level_starts_(lend(rt, list_.level_starts)) {}

  void add_reads(std::vector<runtime::Access>& data) const {
    data.insert(data.end(), {read(steps_), read(terms_), read(level_starts_)});
  }
  kernels::lockstep::Recurrence in(const TaskContext& c) const {
    return {count(list_.steps) - 1, c[steps_], c[terms_], count(list_.level_starts) - 1, c[level_starts_]};
  }

 private:
  StepList list_;
  Data<const kernels::lockstep::Step> steps_;
  Data<const kernels::lockstep::Term> terms_;
  Data<const Index> level_starts_;
};

template <class T>
class LockstepFactors {
 public:
  /// Keeps references to `devices` and `import`. `gpu` is 0, or `none` for the CPU.
  LockstepFactors(Devices<T>& devices, const Import& import, FixedPivots pivots, int gpu);

  const FixedPivots& pivots() const { return pivots_; }

  /// `given` has the caller's values. Returns a flag for each system, which is set if its factors are not finite.
  Data<Index> factor(const Data<T>& given);
  /// Solves, refines and checks. Returns a verdict for each system.
  Data<kernels::lockstep::Verdict> solve(const Data<T>& b, const Data<T>& x, bool transposed, bool conjugated,
                                         double target);
  /// Those of the last factorization, in the order of `Import::pattern`.
  Array<T> values_of(Offset system);

 private:
  /// What a solve needs, with the matrix or with its transpose.
  struct Passes {
    Passes(runtime::Runtime& rt, const SparseRows& matrix, bool transposed, std::pair<StepList, StepList> lists);

    SharedSteps forward;
    SharedSteps backward;
    Transposed transpose_layout;
    Data<const Offset> starts;
    Data<const Index> cols;
    Data<const Offset> slots;
  };

  Offset groups() const { return (systems_ + kernels::lockstep::lanes - 1) / kernels::lockstep::lanes; }
  kernels::lockstep::Groups<T> groups_in(const TaskContext& c) const;
  StepList for_device(StepList list, bool makes_factors) const;
  const Passes& passes(bool transposed);
  void run(Task task);

  Devices<T>& devices_;
  const Import& import_;
  FixedPivots pivots_;
  int gpu_;
  SourceHandles sources_;
  SharedSteps elimination_;
  std::optional<Passes> passes_[2];
  Offset systems_ = 0;
  Data<T> values_;
  Data<T> factors_;
};

}  // namespace sluice
