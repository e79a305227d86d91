#pragma once

#include "ordering/dissection/separator.hpp"

namespace sluice::dissection {

/// Lowers the cost of a separator by moving one vertex at a time, in the manner of Fiduccia and Mattheyses.
void refine_by_moves(const Graph& graph, Separator& separator);

/// Takes the roughness out of a large separator by such moves, in patches that run in parallel. It misses what only a
/// shift of the whole separator gains, so `refine_by_moves` should follow.
void smooth_in_patches(Runtime& runtime, const Graph& graph, Separator& separator);

}  // namespace sluice::dissection
