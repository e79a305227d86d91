#include "distributed/shared_ordering.hpp"

#include "distributed/team.hpp"
#include "ordering/dissection/errand.hpp"

namespace sluice::distributed {
namespace {

using dissection::Errand;

/// The ranks sit in a row that begins with this one, and ends with the leader.
constexpr int first_cutter = leader + 1;

/// A rank heads some consecutive seats. With each errand it hands the later half of them to the first of that half.
class RankHelpers final : public dissection::Helpers {
 public:
  explicit RankHelpers(runtime::Communicator& comm)
      : comm_(comm), seat_((comm.rank() + comm.size() - first_cutter) % comm.size()), end_(comm.size()) {
    for (int head = 0; head != seat_;) {
      const int middle = middle_of(head, end_);
      seat_ < middle ? void(end_ = middle) : void(superior_ = rank_at(std::exchange(head, middle)));
    }
  }

  /// The rank that has work for this one.
  int superior() const { return superior_; }

  bool has_idle() const override { return end_ > seat_ + 1; }

  std::function<Array<Index>()> send(Errand errand) override {
    end_ = middle_of(seat_, end_);
    post_arrays(comm_, std::move(errand), rank_at(end_));
    comm_.wait();  // nothing moves messages while this rank orders
    return [this, helper = rank_at(end_)] { return take_array<Array<Index>>(comm_, helper); };
  }

  void dismiss_idle() {
    while (has_idle()) send({});
  }

 private:
  static int middle_of(int head, int end) { return end - (end - head) / 2; }
  int rank_at(int seat) const { return (first_cutter + seat) % comm_.size(); }

  runtime::Communicator& comm_;
  const int seat_;
  int end_;
  int superior_ = leader;
};

/// Nothing if there is no work for this rank.
std::optional<Array<Index>> order_own_part(runtime::Communicator& comm, RankHelpers& helpers) {
  if (comm.rank() == first_cutter) {
    const DissectionOptions options = comm.take<DissectionOptions>(leader).front();
    const Graph graph{take_array<Array<Offset>>(comm, leader), take_array<Array<Index>>(comm, leader),
                      take_array<Array<Index>>(comm, leader)};
    comm.runtime().trim();
    return dissection::dissect_with(comm.runtime(), graph, options, &helpers);
  }
  auto errand = take_arrays<Errand>(comm, helpers.superior());
  if (errand.brief.empty()) return std::nullopt;
  return dissection::run_errand(comm.runtime(), std::move(errand), helpers);
}

}  // namespace

Array<Index> TeamDissector::dissect(runtime::Runtime& rt, const Graph& graph, const DissectionOptions& options) const {
  const bool is_callers_thread = rt.worker_index() == 0;
  if (team_ == nullptr || team_->comm().size() == 1 || graph.vertices() < least_vertices_ || !is_callers_thread)
    return nested_dissection(rt, graph, options);
  runtime::Communicator& comm = team_->comm();
  const auto send_graph = [&] {
    comm.post(std::vector{options}, first_cutter);
    [&](const auto&... arrays) { (comm.send(rt.borrow(std::span(arrays)), first_cutter), ...); }(
        graph.starts, graph.neighbours, graph.weights);
  };
  Array<Index> order;
  team_->command({.kind = Command::Kind::order},
                 {.before = send_graph, .after = [&] { order = take_array<Array<Index>>(comm, first_cutter); }});
  return order;
}

void help_to_order(runtime::Communicator& comm) {
  const runtime::ArrayRecycling recycling(comm.runtime());
  RankHelpers helpers(comm);
  const std::optional<Array<Index>> order = order_own_part(comm, helpers);
  helpers.dismiss_idle();
  if (order) comm.post(std::vector(order->begin(), order->end()), helpers.superior());
}

}  // namespace sluice::distributed
