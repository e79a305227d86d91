// Nested dissection on all ranks. One makes the first cut, two make the next two, and so on. The first cut takes
// several times the memory of the graph, so it is not left to the leader, which has the whole matrix too.
#pragma once

#include "ordering/dissection/dissection.hpp"
#include "sluice/runtime/communicator.hpp"

namespace sluice::distributed {

class Team;

/// For the leader, while the others follow.
class TeamDissector final : public Dissector {
 public:
  /// A graph with fewer vertices is ordered sooner than it is sent.
  static constexpr Index least_worthwhile = 10'000;

  explicit TeamDissector(Team* team, Index least_vertices = least_worthwhile)
      : team_(team), least_vertices_(least_vertices) {}

  /// Without a team it works alone.
  Array<Index> dissect(runtime::Runtime& rt, const Graph& graph, const DissectionOptions& options) const override;

 private:
  Team* team_;
  Index least_vertices_;
};

/// Each rank's part in an `order` command.
void help_to_order(runtime::Communicator& comm);

}  // namespace sluice::distributed
