#include "factor/tile_plan.hpp"

#include <algorithm>
#include <numeric>

namespace sluice {
namespace {

using kernels::TiledFront;
using kernels::TileJob;
using kernels::TileLine;

class TilePlanner {
 public:
  TilePlanner(const AssemblyTree& tree, std::span<const PlacedFront> placed)
      : tree_(tree), placed_(placed), numbers_(placed.back().front + 1 - placed.front().front, none) {}

  TilePlan run(runtime::Runtime& rt) && {
    reserve();
    for (const PlacedFront& front : placed_) {
      numbers_[front.front - placed_.front().front] = count(fronts_);
      cut(front);
      list_jobs(front.front);
    }
    std::vector<TileJob> jobs = jobs_by_urgency();
    return {adopt(rt, std::move(fronts_)), adopt(rt, std::move(lines_)), adopt(rt, std::move(jobs)),
            adopt(rt, std::move(sources_)), adopt(rt, std::move(entries_))};
  }

 private:
  /// The shortest run of a child's rows, or of its columns, that holds all that go to one line.
  struct Run {
    std::int16_t first = 0;
    std::int16_t size = 0;
  };

  /// The jobs whose tiles are finished by the pivots of one line, or by none.
  struct Step {
    Index front;
    Index line;
    Index first_job;
    Index jobs;
  };

  Index number_of(Index f) const {
    const Index k = f - placed_.front().front;
    return f != none && k < count(numbers_) ? numbers_[k] : none;
  }
  Index tiles_of(const TiledFront& front) const {
    return tree_.is_symmetric() ? front.lines * (front.lines + 1) / 2 : front.lines * front.lines;
  }

  /// Makes room for about as much as there will be.
  void reserve() {
    Offset entries = 0;
    Offset lines = 0;
    Offset tiles = 0;
    for (const PlacedFront& front : placed_) {
      const Index own = tree_.fronts[front.front].order() / (TileLine::most_rows - 1) + 1;
      entries += std::ssize(tree_.entries_of(front.front));
      lines += own + 1;
      tiles += square(own);
    }
    entries_.reserve(entries);
    fronts_.reserve(placed_.size());
    lines_.reserve(lines);
    steps_.reserve(lines);
    jobs_.reserve(tiles);
    sources_.reserve(2 * tiles);
  }

  void cut(const PlacedFront& placed) {
    const Front& front = tree_.fronts[placed.front];
    const PlannedPairs pairs = tree_.pairs_of(placed.front);
    const Index first_line = count(lines_);
    line_of_.clear();
    for (Index begin = 0, end = 0; begin < front.order(); begin = end) {
      end = std::min(begin + TileLine::most_rows, front.order());
      if (pairs.opens(end - 1)) --end;
      line_of_.resize(end, count(lines_) - first_line);
      TileLine& line = lines_.emplace_back(TileLine{begin, 0});
      for (Index k = begin; k < std::min(end, pairs.end); ++k) line.pairs |= (pairs.opens(k) ? 1U : 0U) << (k - begin);
    }
    fronts_.push_back({placed.factors, placed.contribution, placed.storage, front.pivots, front.order(), first_line,
                       count(lines_) - first_line});
    lines_.push_back({front.order(), 0});
  }

  /// Returns where each tile's entries start, with the tiles counted by columns, and then their end.
  std::vector<Index> sort_entries(Index f, Index lines) {
    const auto tile_of = [&](const Entry& entry) { return line_of_[entry.row] + line_of_[entry.col] * lines; };
    std::vector<Index> starts(lines * lines + 1);
    for (const Entry& entry : tree_.entries_of(f)) ++starts[tile_of(entry)];
    std::inclusive_scan(starts.begin(), starts.end(), starts.begin(), std::plus(), count(entries_));
    entries_.resize(starts.back());
    for (const Entry& entry : tree_.entries_of(f)) entries_[--starts[tile_of(entry)]] = entry;
    return starts;
  }

  void find_runs(std::span<const Index> map, Run* runs) const {
    for (Index i = 0; i < count(map); ++i) {
      Run& run = runs[line_of_[map[i]]];
      if (run.size == 0) run.first = static_cast<std::int16_t>(i);
      run.size = static_cast<std::int16_t>(i + 1 - run.first);
    }
  }

  void list_jobs(Index f) {
    const Index lines = fronts_.back().lines;
    const std::vector<Index> entry_starts = sort_entries(f, lines);
    const std::span<const Index> children = tree_.children_of(f);
    runs_.assign(2 * children.size() * lines, {});
    for (Index c = 0; c < count(children); ++c) {
      find_runs(tree_.row_map(children[c]), runs_.data() + Offset{2} * c * lines);
      find_runs(tree_.col_map(children[c]), runs_.data() + (Offset{2} * c + 1) * lines);
    }
    const auto add_job = [&](Index row, Index col) {
      const Index first_source = count(sources_);
      for (Index c = 0; c < count(children); ++c)
        add_source(children[c], runs_[Offset{2} * c * lines + row], runs_[(Offset{2} * c + 1) * lines + col]);
      const Index* entries = &entry_starts[row + col * lines];
      jobs_.push_back({count(fronts_) - 1, static_cast<std::int16_t>(row), static_cast<std::int16_t>(col), entries[0],
                       entries[1] - entries[0], first_source, count(sources_) - first_source});
    };
    for (Index k = 0; k < lines; ++k) {
      const Index first_job = count(jobs_);
      add_job(k, k);
      for (Index other = k + 1; other < lines; ++other) {
        add_job(other, k);
        if (!tree_.is_symmetric()) add_job(k, other);
      }
      steps_.push_back({count(fronts_) - 1, k, first_job, count(jobs_) - first_job});
    }
  }

  void add_source(Index child, Run rows, Run cols) {
    if (rows.size == 0 || cols.size == 0) return;
    const TiledFront& tiled = fronts_[number_of(child)];
    sources_.push_back({tiled.contribution, tree_.fronts[child].first_map, tree_.fronts[child].border,
                        tiled.first_line + tiled.lines, tiles_of(tiled), rows.first, rows.size, cols.first, cols.size});
  }

  /// The steps with the longest chain of others above them come first. So the jobs that are under way at one time
  /// seldom wait for each other.
  std::vector<TileJob> jobs_by_urgency() {
    const auto pivot_lines = [&](Index k) {
      return (fronts_[k].pivots + TileLine::most_rows - 1) / TileLine::most_rows;
    };
    std::vector<Index> above(fronts_.size());
    for (Index k = count(fronts_) - 1; k >= 0; --k) {
      const Index parent = number_of(tree_.fronts[placed_[k].front].parent);
      if (parent != none) above[k] = above[parent] + pivot_lines(parent) + 1;
    }
    std::ranges::stable_sort(steps_, std::greater(), [&](const Step& step) {
      return above[step.front] + std::max(pivot_lines(step.front) - step.line, 0);
    });
    std::vector<TileJob> jobs;
    jobs.reserve(jobs_.size());
    for (const Step& step : steps_) append(jobs, std::span(jobs_).subspan(step.first_job, step.jobs));
    return jobs;
  }

  const AssemblyTree& tree_;
  const std::span<const PlacedFront> placed_;
  std::vector<Index> numbers_;  ///< Of the tree's fronts among the placed ones, counted from the first of those.
  std::vector<Index> line_of_;  ///< For each row of the last front.
  std::vector<Run> runs_;       ///< For each of its children: one for each line of rows, then of columns.
  std::vector<Step> steps_;
  std::vector<TiledFront> fronts_;
  std::vector<TileLine> lines_;
  std::vector<TileJob> jobs_;
  std::vector<kernels::TileSource> sources_;
  std::vector<Entry> entries_;
};

}  // namespace

TilePlan plan_tiles(runtime::Runtime& rt, const AssemblyTree& tree, std::span<const PlacedFront> fronts) {
  return TilePlanner(tree, fronts).run(rt);
}

}  // namespace sluice
