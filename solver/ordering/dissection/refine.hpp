#pragma once

#include "ordering/dissection/separator.hpp"

namespace sluice::dissection {

/// Lowers the cost of a separator by moving one vertex at a time, in the manner of Fiduccia and Mattheyses.
void refine_by_moves(const Graph& graph, Separator& separator);

}  // namespace sluice::dissection
