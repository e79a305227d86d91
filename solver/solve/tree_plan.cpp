#include "solve/tree_plan.hpp"

#include <algorithm>
#include <numeric>

namespace sluice {
namespace {

using kernels::SolveFront;
using kernels::SolveJob;
using kernels::Triangle;

class PassPlanner {
 public:
  PassPlanner(runtime::Runtime& rt, const SolvedFronts& solved, Triangle triangle)
      : rt_(rt), solved_(solved), tree_(solved.tree), triangle_(triangle) {}

  PassPlan run() && {
    plan_.links.resize(solved_.links);
    runtime::parallel_for(rt_, 2, [&](Index half) {
      if (half == 0) return list_jobs();
      is_forward(triangle_) ? link_to_inboxes() : link_to_unknowns();
    });
    return std::move(plan_);
  }

 private:
  std::span<const Index> map_of(Index f) const { return is_lower(triangle_) ? tree_.row_map(f) : tree_.col_map(f); }
  Index* links_of(Index f) { return plan_.links.data() + solved_[f].first_link; }
  Index parent_of(Index f) const { return solved_.holds(tree_.fronts[f].parent) ? tree_.fronts[f].parent : none; }

  void link_outlets() {
    for (const auto& [f, row] : solved_.outlets) std::iota(links_of(f), links_of(f) + tree_.fronts[f].border, row);
  }

  /// What the children leave for one row of their parent lies side by side, in the order of the children.
  void link_to_inboxes() {
    link_outlets();
    plan_.inbox_starts.resize(solved_.inboxes);
    for_fronts(solved_.members, [&](Index f) {
      if (solved_[f].first_inbox == none) return;
      const std::span<Index> starts(plan_.inbox_starts.data() + solved_[f].first_inbox, solved_[f].order + 1);
      const std::span<const Index> children = tree_.children_of(f);
      std::ranges::fill(starts, 0);
      for (const Index c : children) {
        for (const Index i : map_of(c)) ++starts[i];
      }
      std::inclusive_scan(starts.begin(), starts.end(), starts.begin(), std::plus(),
                          solved_.first_row[f - solved_.first]);
      for (auto c = children.rbegin(); c != children.rend(); ++c)
        std::ranges::transform(map_of(*c), links_of(*c), [&](Index i) { return --starts[i]; });
    });
  }

  /// A row of a border is a pivot of some front above. It is found through the parent's links, level by level.
  void link_to_unknowns() {
    link_outlets();
    Array<Index> level;
    std::ranges::copy_if(solved_.members, std::back_inserter(level), [&](Index f) { return parent_of(f) == none; });
    for (Array<Index> next; !level.empty(); std::swap(level, next)) {
      next.clear();
      for (const Index f : level) append(next, tree_.children_of(f));
      for_fronts(next, [&](Index c) {
        const SolveFront& parent = solved_[tree_.fronts[c].parent];
        const Index* above = plan_.links.data() + parent.first_link;
        std::ranges::transform(map_of(c), links_of(c), [&](Index i) {
          return i < parent.pivots ? solved_.unknowns + parent.first_unknown + i : above[i - parent.pivots];
        });
      });
    }
  }

  /// In pieces of about equal numbers of rows.
  template <class Use>
  void for_fronts(const Array<Index>& list, Use use) {
    constexpr Offset rows_in_piece = 1 << 16;
    std::vector<Index> cuts{0};
    for (Offset k = 0, rows = 0; k < count(list); ++k) {
      rows += solved_[list[k]].order;
      if (rows < rows_in_piece && k + 1 < count(list)) continue;
      cuts.push_back(static_cast<Index>(k + 1));
      rows = 0;
    }
    runtime::parallel_for(rt_, count(cuts) - 1, [&](Index piece) {
      for (Index k = cuts[piece]; k < cuts[piece + 1]; ++k) use(list[k]);
    });
  }

  /// Calls `use(job)` for each job of a front, from its first rows on. In the solve with L, the rows of the border fill
  /// up the last job of the pivots, which leaves a small front a single one.
  template <class Use>
  void for_jobs(Index f, Use use) const {
    const SolveFront& front = solved_[f];
    const auto cut = [&](Index strip, Index begin, Index end) {
      for (; begin < end; begin += SolveJob::most_rows)
        use(SolveJob{f - solved_.first, strip, begin, std::min(begin + SolveJob::most_rows, end)});
    };
    if (front.pivots == 0) return cut(0, 0, is_forward(triangle_) ? front.order : 0);
    for (Index s = front.first_strip; s <= front.last_strip; ++s) {
      const kernels::SolveStrip& strip = solved_.strips[s];
      if (strip.begin >= front.pivots && triangle_ != Triangle::upper_transposed) return;
      cut(s, strip.begin, strip.end == front.pivots && triangle_ == Triangle::lower ? front.order : strip.end);
    }
  }

  /// Going forward, the jobs with the longest chain of others above them come first, and going backward they come last.
  /// So the jobs that are under way at one time seldom wait for each other.
  void list_jobs() {
    const auto steps = [](Index pivots) { return std::max(pivots + SolveJob::most_rows - 1, 0) / SolveJob::most_rows; };
    Array<Index> above(solved_.fronts.size());
    Index longest = 0;
    for (auto f = solved_.members.rbegin(); f != solved_.members.rend(); ++f) {
      const Index parent = parent_of(*f);
      Index& own = above[*f - solved_.first];
      own = parent == none ? 0 : above[parent - solved_.first] + steps(solved_[parent].pivots) + 1;
      longest = std::max(longest, own + steps(solved_[*f].pivots));
    }
    const Offset stage_length = longest + 1;
    const auto moment = [&](const SolveJob& job) {
      const Index chain = above[job.front] + steps(solved_.fronts[job.front].pivots - job.begin);
      return solved_.stage_of[job.front] * stage_length + longest - chain;
    };
    Array<Index> starts(solved_.stages * stage_length + 1, 0);
    for (const Index f : solved_.members) for_jobs(f, [&](const SolveJob& job) { ++starts[moment(job) + 1]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const Index total = starts.back();
    for (Index s = 0; s <= solved_.stages; ++s) {
      plan_.stage_starts.push_back(is_forward(triangle_) ? starts[s * stage_length]
                                                         : total - starts[(solved_.stages - s) * stage_length]);
    }
    plan_.jobs.resize(total);
    for (const Index f : solved_.members) {
      for_jobs(f, [&](const SolveJob& job) {
        const Index place = starts[moment(job)]++;
        plan_.jobs[is_forward(triangle_) ? place : total - 1 - place] = job;
      });
    }
  }

  runtime::Runtime& rt_;
  const SolvedFronts& solved_;
  const AssemblyTree& tree_;
  const Triangle triangle_;
  PassPlan plan_;
};

}  // namespace

void SolvedFronts::number_rows() {
  const auto take = [](Index& used, Offset more) {
    if (used + more > INT32_MAX) throw runtime::OutOfMemory("the fronts of one GPU have over 2^31 rows");
    return std::exchange(used, static_cast<Index>(used + more));
  };
  for (const Index f : members) take(unknowns, tree.fronts[f].pivots);
  take(rows, 2 * Offset{unknowns});
  first_row.resize(fronts.size());
  for (Index next_unknown = 0; const Index f : members) {
    const Front& front = tree.fronts[f];
    SolveFront& own = fronts[f - first];
    own.pivots = front.pivots;
    own.order = front.order();
    own.first_pivot = front.first_pivot;
    own.first_unknown = take(next_unknown, front.pivots);
    own.first_link = take(links, front.border);
    own.first_inbox = tree.children_of(f).empty() ? none : take(inboxes, front.order() + 1);
    first_row[f - first] = rows;
    for (const Index c : tree.children_of(f)) take(rows, tree.fronts[c].border);
    if (front.border > 0 && !holds(front.parent)) outlets.emplace_back(f, take(rows, front.border));
  }
}

PassPlan plan_pass(runtime::Runtime& rt, const SolvedFronts& solved, Triangle triangle) {
  return PassPlanner(rt, solved, triangle).run();
}

}  // namespace sluice
