// A part that a GPU factors batch by batch.
//
// All batches are first submitted at once, planned for no delayed pivot, and their flags are read at the end. If one
// failed, the forest starts over step by step: the host reads each batch's flags, has the fronts that failed assembled
// again and factored with a pivot search, and sizes the next batch by what they delayed.
#include <algorithm>

#include "factor/batches.hpp"

namespace sluice {
namespace {

using kernels::BatchFront;
using kernels::PivotRecord;

template <class T>
class ForestTasks : public std::enable_shared_from_this<ForestTasks<T>> {
  /// The fronts of a batch on which speculation failed.
  struct Failures {
    std::vector<Index> members;
    Array<BatchFront> fronts;
    Data<const BatchFront> handle;
    Data<Index> records;
  };

 public:
  ForestTasks(FactorRun<T>& run, Index p)
      : run_(run), p_(p), part_(run.partition.parts[p]), forest_(run.template factors_of<ForestFactors<T>>(p)) {}

  void speculate_on_all() {
    const bool replay = std::exchange(forest_.follows_tree, false);
    if (!replay) form_batches(run_, p_, forest_);
    Task check = on_host("check forest");
    std::vector<Data<Index>> flags;
    for (Index b = 0; b < count(forest_.batches); ++b) {
      if (!replay) lay_out_batch(run_, p_, forest_, b);
      speculate(b, flags.emplace_back(run_.devices.template create<Index>(count(forest_.batches[b].fronts) + 1)));
      check.data.push_back(read(flags.back()));
    }
    check.cpu = [self = this->shared_from_this(), flags](TaskContext& context) {
      const bool failed = std::any_of(flags.begin(), flags.end(), [&](auto& batch) { return *context[batch] != 0; });
      self->forest_.follows_tree = !failed;
      failed ? self->step(0) : self->finish();
    };
    run_.submit(std::move(check));
  }

 private:
  void step(Index b) {
    if (b == count(forest_.batches)) return finish();
    for (const Index f : forest_.batches[b].members) run_.admit(f);
    lay_out_batch(run_, p_, forest_, b);
    const Data<Index> flags = run_.devices.template create<Index>(count(forest_.batches[b].fronts) + 1);
    speculate(b, flags);
    Task check = on_host("check batch");
    check.data = {read(flags)};
    check.cpu = [self = this->shared_from_this(), b, flags](TaskContext& context) {
      *context[flags] == 0 ? self->step(b + 1) : self->pivot(b, context[flags] + 1);
    };
    run_.submit(std::move(check));
  }

  void speculate(Index b, const Data<Index>& flags) {
    const Batch<T>& batch = forest_.batches[b];
    child_contributions_ = b > 0 ? std::move(contributions_) : Data<T>();
    contributions_ = run_.devices.create(batch.contribution_entries);
    submit_batch("speculate batch", b, batch.fronts, batch.fronts_handle, runtime::Mode::write, flags,
                 &GpuKernels<T>::speculate_batch);
  }

  void pivot(Index b, const Index* failed) {
    const Batch<T>& batch = forest_.batches[b];
    const auto failures = std::make_shared<Failures>();
    Offset numbers = 0;
    for (Index i = 0; i < count(batch.fronts); ++i) {
      if (failed[i] == 0) continue;
      failures->members.push_back(batch.members[i]);
      failures->fronts.push_back(batch.fronts[i]);
      failures->fronts.back().record =
          std::exchange(numbers, numbers + PivotRecord<Index>::size(batch.fronts[i].pivots));
    }
    failures->handle = lend(run_.devices.runtime(), failures->fronts);
    failures->records = run_.devices.template create<Index>(numbers);
    failures_ = failures;
    submit_batch("pivot batch", b, failures->fronts, failures->handle, runtime::Mode::read_write, failures->records,
                 &GpuKernels<T>::factor_batch);

    Task note = on_host("note pivots");
    note.data = {read(failures->records)};
    note.cpu = [self = this->shared_from_this(), b, failures](TaskContext& context) {
      for (Index i = 0; i < count(failures->fronts); ++i) {
        const BatchFront& front = failures->fronts[i];
        const PivotRecord<const Index> record{context[failures->records] + front.record, front.pivots};
        self->run_.log.note(failures->members[i], Pivoting(record));
      }
      self->step(b + 1);
    };
    run_.submit(std::move(note));
  }

  using BatchKernel = void (GpuKernels<T>::*)(const kernels::FrontBatch<T>&, Real<T>, Index*);

  /// Runs `kernel` on some fronts of batch b. `mode` is how it uses the batch's factors and contribution blocks.
  void submit_batch(const char* name, Index b, std::span<const BatchFront> fronts, const Data<const BatchFront>& handle,
                    runtime::Mode mode, const Data<Index>& outcome, BatchKernel kernel) {
    const Structure& structure = run_.structure;
    const Batch<T>& batch = forest_.batches[b];
    const Data<T> child_factors = b > 0 && !run_.log.empty() ? forest_.batches[b - 1].factors : Data<T>();
    Task task{.name = name,
              .data = {read(handle),
                       read(batch.children_handle),
                       {batch.factors, mode},
                       {contributions_, mode},
                       read(child_factors),
                       read(child_contributions_),
                       read(run_.values),
                       read(structure.entries),
                       read(structure.row_maps),
                       read(structure.col_maps),
                       write(outcome)},
              .priority = run_.priority(p_),
              .place = place_of(part_.gpu)};
    run_.submit(run_.devices.with_gpu_body(
        std::move(task),
        [=, &run = run_, &structure, children = batch.children_handle, factors = batch.factors, blocks = contributions_,
         child_blocks = child_contributions_, kept = failures_](TaskContext& c, GpuKernels<T>& kernels) {
          (kernels.*kernel)({fronts, c[handle], c[children], c[factors], c[blocks], c[child_factors], c[child_blocks],
                             c[run.values], c[structure.entries], c[structure.row_maps], c[structure.col_maps]},
                            run.threshold, c[outcome]);
        }));
  }

  /// The roots are the last batch. What they delay is still in their panels and upper blocks.
  void finish() {
    const Batch<T>& roots = forest_.batches.back();
    for (const Index crossing : part_.outputs) {
      const Index f = run_.partition.crossings[crossing].front;
      const BatchFront& front = roots.fronts[forest_.positions[f - part_.begin]];
      const Index delayed = run_.log.delayed_by(f);
      const Index done = front.pivots - delayed;
      const Index order = front.pivots + front.border;
      const Block<T> panel{roots.factors, front.factors, order, order, front.pivots};
      const Block<T> upper{roots.factors, front.factors + Offset{order} * front.pivots, front.pivots, front.pivots,
                           front.border};
      Contribution<T>& pieces = run_.contribution(f);
      pieces = {{{contributions_, front.contribution, front.border, front.border, front.border}, delayed, delayed}};
      if (delayed == 0) continue;
      pieces.push_back({panel.block(done, done, order - done, delayed), 0, 0});
      pieces.push_back({upper.block(done, 0, delayed, front.border), 0, delayed});
    }
    run_.add_progress(part_.flops);
    run_.finish(p_);
  }

  Task on_host(const char* name) const {
    return {.name = name, .priority = run_.priority(p_), .place = runtime::Place::cpu()};
  }

  FactorRun<T>& run_;
  Index p_;
  const Part& part_;
  ForestFactors<T>& forest_;
  Data<T> contributions_;  ///< Of the last batch submitted.
  Data<T> child_contributions_;
  std::shared_ptr<Failures> failures_;
};

}  // namespace

template <class T>
void start_forest(FactorRun<T>& run, Index part) {
  std::make_shared<ForestTasks<T>>(run, part)->speculate_on_all();
}

#define SLUICE_INSTANTIATE(T) template void start_forest(FactorRun<T>&, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
