// Dissection by several processes. Each cuts its part, and sends one half to a helper, until no helper is left. The
// order is the one that a single process finds.
#pragma once

#include <functional>

#include "ordering/dissection/cut.hpp"
#include "ordering/dissection/dissection.hpp"

namespace sluice::dissection {

/// A part, with all that it takes to order it elsewhere.
struct Errand {
  struct Brief {
    DissectionOptions options;
    Lineage lineage;
    Index cuts_above;
    Index landmarks;
  };

  std::vector<Brief> brief;  ///< One, or none if there is nothing to do.
  Part part;                 ///< Without its originals.
  Graph surroundings;        ///< The part, followed by the separator vertices around it.

  template <class Visit>
  void for_each_array(Visit visit) {
    [&](auto&... arrays) { (visit(arrays), ...); }(brief, part.graph.starts, part.graph.neighbours, part.graph.weights,
                                                   part.landmarks.distances, part.covers, surroundings.starts,
                                                   surroundings.neighbours, surroundings.weights);
  }
};

/// They are called only on the thread that called the dissection.
class Helpers {
 public:
  virtual bool has_idle() const = 0;
  /// Gives the errand to about half of the processes that are left, the caller included. The function that it returns
  /// waits for the order of the part's vertices.
  virtual std::function<Array<Index>()> send(Errand errand) = 0;

 protected:
  ~Helpers() = default;
};

/// `nested_dissection`, with helpers unless they are null.
Array<Index> dissect_with(Runtime& runtime, const Graph& graph, const DissectionOptions& options, Helpers* helpers);

/// A helper's work, which has helpers of its own.
Array<Index> run_errand(Runtime& runtime, Errand errand, Helpers& helpers);

}  // namespace sluice::dissection
