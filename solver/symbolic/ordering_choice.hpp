#pragma once

#include <string>

#include "ordering/pivots.hpp"
#include "symbolic/cost_model.hpp"
#include "symbolic/elimination_tree.hpp"
#include "symbolic/step_clock.hpp"

namespace sluice {

inline constexpr const char* minimum_degree_name = "minimum degree";

Workload workload_of(runtime::Runtime& rt, const EliminationTree& tree, bool complex);

/// An ordering, with what it leads to.
struct Candidate {
  std::string name;
  EliminationTree tree;
  Workload work;
};

/// Orders the graph of the pivots as the options say, or else in the way with the least predicted total time.
Candidate choose_ordering(runtime::Runtime& rt, const Graph& graph, const Pivots& pivots, bool complex,
                          const Options& options, Machine machine, StepClock& clock);

}  // namespace sluice
