#pragma once

#include "ordering/dissection/separator.hpp"

namespace sluice::dissection {

/// Replaces a separator by the lightest one in a band around it, if that is cheaper, and says whether it was. The band
/// takes up to `breadth` vertices from each side. `threads` may share the work, which does not change the result.
bool refine_by_flow(Runtime& runtime, const Graph& graph, Separator& separator, Index breadth, int threads);

}  // namespace sluice::dissection
