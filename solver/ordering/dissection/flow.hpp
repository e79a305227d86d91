#pragma once

#include "ordering/dissection/separator.hpp"

namespace sluice::dissection {

/// Replaces a separator by the lightest one in a band around it, if that is cheaper, and says whether it was. The band
/// takes up to `breadth` vertices from each side.
bool refine_by_flow(const Graph& graph, Separator& separator, Index breadth);

}  // namespace sluice::dissection
