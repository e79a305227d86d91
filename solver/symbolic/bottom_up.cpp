#include "symbolic/bottom_up.hpp"

#include "sluice/runtime/parallel.hpp"

namespace sluice {
namespace {

struct Range {
  Index begin;
  Index end;
};

/// Visits a run of whole subtrees. Each level of the recursion is at most two thirds as long, however deep the tree is.
void visit_subtrees(runtime::Runtime& rt, const Array<Index>& firsts, Range range, Index grain,
                    const std::function<void(Index, Index)>& visit) {
  if (range.end - range.begin <= grain) return visit(range.begin, range.end);
  const Index longest = (range.end - range.begin) / 3 * 2;
  std::vector<Range> parts;
  for (Index end = range.end; end > range.begin;) {
    Index begin = end;
    while (begin > range.begin && end - firsts[begin - 1] <= longest) begin = firsts[begin - 1];
    if (end - begin > grain / 8) parts.push_back({begin, end});
    end = std::min(begin, end - 1);
  }
  runtime::parallel_for(rt, count(parts), [&](Offset p) { visit_subtrees(rt, firsts, parts[p], grain, visit); });

  Index done = range.begin;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (done < part->begin) visit(done, part->begin);
    done = part->end;
  }
  if (done < range.end) visit(done, range.end);
}

}  // namespace

void bottom_up(runtime::Runtime& rt, const Array<Index>& firsts, Index least_grain,
               const std::function<void(Index, Index)>& visit) {
  const Index nodes = count(firsts);
  const Index grain = rt.workers() == 1 ? nodes : std::max(least_grain, nodes / (8 * rt.workers()));
  if (nodes > 0) visit_subtrees(rt, firsts, {0, nodes}, grain, visit);
}

}  // namespace sluice
