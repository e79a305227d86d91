#include "solve/forest_schedule.hpp"

#include <algorithm>

namespace sluice {
namespace {

template <class T>
class ForestScheduler {
  using SolveClass = kernels::SolveClass;

 public:
  ForestScheduler(const FactorView<T>& view, const Array<Offset>& slots, Index p)
      : view_(view),
        tree_(view.structure.tree),
        slots_(slots),
        p_(p),
        part_(view.partition.parts[p]),
        batches_(std::get<ForestFactors<T>>(view.factors[p]).batches),
        classes_(part_.end - part_.begin, SolveClass::warp),
        places_(classes_.size()) {}

  ForestSchedule run() && {
    classify();
    result_.levels.resize(batches_.size());
    for (Index b = 0; b < count(batches_); ++b) place_small(b);
    result_.crew_starts.push_back(placed_);
    std::vector<Index> first_children{0};
    for (Index b = 0; b < count(batches_); ++b) {
      place_large(b);
      first_children.push_back(first_children.back() + count(batches_[b].children));
    }
    std::erase_if(result_.launches, [](const kernels::SmallFronts& launch) { return launch.crews == 0; });
    result_.fronts.resize(placed_);
    result_.children.resize(first_children.back());
    runtime::parallel_for(view_.devices.runtime(), count(batches_), [&](Index b) { describe(b, first_children[b]); });
    return std::move(result_);
  }

 private:
  bool is_own(Index f) const { return f != none && view_.partition.part_of[f] == p_; }
  SolveClass& class_of(Index f) { return classes_[f - part_.begin]; }

  /// Small fronts are all solved before the large ones, so whatever lies above a large front counts as large.
  void classify() {
    for (Index f = part_.begin; f < part_.end; ++f) {
      if (!is_own(f)) continue;
      const Front& front = tree_.fronts[f];
      class_of(f) = std::max(class_of(f), kernels::solve_class(front.pivots, front.order()));
      if (class_of(f) == SolveClass::grid && is_own(front.parent)) class_of(front.parent) = SolveClass::grid;
    }
  }

  /// The launch that takes the small fronts of batch b. A new one begins when its factors would crowd the GPU.
  kernels::SmallFronts& launch_for(Index b) {
    const std::size_t bytes = batches_[b].factors.bytes();
    if (b == 0 || result_.launches.back().levels == kernels::SmallFronts::most_levels ||
        launch_bytes_ + bytes > view_.devices.runtime().gpu_memory(part_.gpu) / 8) {
      result_.launches.push_back({.begin = placed_, .first_level = b, .first_crew = count(result_.crew_starts)});
      launch_bytes_ = 0;
    }
    launch_bytes_ += bytes;
    return result_.launches.back();
  }

  void place_small(Index b) {
    kernels::SmallFronts& launch = launch_for(b);
    for (const SolveClass kind : {SolveClass::block, SolveClass::warp}) {
      const Index crew_size = kind == SolveClass::warp ? kernels::SmallFronts::crew_size : 1;
      const Index first_of_kind = placed_;
      for (const Index f : batches_[b].members) {
        if (class_of(f) != kind) continue;
        if ((placed_ - first_of_kind) % crew_size == 0) result_.crew_starts.push_back(placed_);
        if (kind == SolveClass::block) launch.largest_order = std::max(launch.largest_order, tree_.fronts[f].order());
        places_[f - part_.begin] = placed_++;
      }
    }
    launch.end = placed_;
    launch.crews = count(result_.crew_starts) - launch.first_crew;
    ++launch.levels;
  }

  void place_large(Index b) {
    kernels::LargeFronts& large = result_.levels[b];
    large.begin = placed_;
    for (const Index f : batches_[b].members) {
      if (class_of(f) != SolveClass::grid) continue;
      large.most_pivots = std::max(large.most_pivots, tree_.fronts[f].pivots);
      large.largest_border = std::max(large.largest_border, tree_.fronts[f].border);
      places_[f - part_.begin] = placed_++;
    }
    large.end = placed_;
  }

  /// Fills in the fronts of batch b and their children, as the kernels read them.
  void describe(Index b, Index next_child) {
    const Batch<T>& batch = batches_[b];
    for (Index i = 0; i < count(batch.members); ++i) {
      const Index f = batch.members[i];
      const Front& front = tree_.fronts[f];
      result_.fronts[places_[f - part_.begin]] = {
          .factors = batch.fronts[i].factors,
          .slot = slots_[f],
          .order = front.order(),
          .pivots = front.pivots,
          .panel_width = batch.fronts[i].pivots,
          .first_pivot = front.first_pivot,
          .first_child = next_child,
          .children = batch.fronts[i].children,
          .parent = is_own(front.parent) ? places_[front.parent - part_.begin] : none,
          .level = b};
      for (const Index c : tree_.children_of(f)) {
        const Front& child = tree_.fronts[c];
        result_.children[next_child++] = {slots_[c], child.first_map, child.order(), child.pivots,
                                          places_[c - part_.begin]};
      }
    }
  }

  const FactorView<T>& view_;
  const AssemblyTree& tree_;
  const Array<Offset>& slots_;
  Index p_;
  const Part& part_;
  const std::vector<Batch<T>>& batches_;
  Array<SolveClass> classes_;  ///< This and the next count from the part's first front.
  Array<Index> places_;        ///< In the schedule's list of fronts.
  Index placed_ = 0;
  std::size_t launch_bytes_ = 0;
  ForestSchedule result_;
};

}  // namespace

template <class T>
ForestSchedule schedule_forest(const FactorView<T>& view, const Array<Offset>& slots, Index part) {
  return ForestScheduler<T>(view, slots, part).run();
}

#define SLUICE_INSTANTIATE(T) \
  template ForestSchedule schedule_forest(const FactorView<T>&, const Array<Offset>&, Index);
SLUICE_FOR_EACH_SCALAR(SLUICE_INSTANTIATE)

}  // namespace sluice
