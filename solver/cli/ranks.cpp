#include "ranks.hpp"

#include <cstring>

#include "distributed/team.hpp"
#include "host.hpp"

namespace sluice::cli {
namespace {

/// What the leader tells the others. Only it reads the command line, so a mistake there is reported once.
struct Order {
  std::optional<Status> end{};  ///< Or else they form a team, with these resources each.
  std::optional<int> workers{}, gpus{};
  std::optional<std::size_t> memory_limit{}, gpu_memory_limit{};
  std::optional<runtime::Scheduler> scheduler{};
};

/// Returns the leader's.
Order exchange(runtime::Transport& transport, Order order) {
  const std::string bytes = transport.gather_all({reinterpret_cast<const char*>(&order), sizeof order}).front();
  std::memcpy(&order, bytes.data(), sizeof order);
  return order;
}

}  // namespace

Ranks::Ranks() {
  if (runtime::launch().ranks > 1) transport_ = runtime::connect_launched_ranks();
}

Status Ranks::follow() {
  for (;;) {
    const Order order = exchange(*transport_, {});
    if (order.end) return *order.end;
    const runtime::Config config{.workers = order.workers,
                                 .gpus = order.gpus,
                                 .memory_limit = order.memory_limit,
                                 .gpu_memory_limit = order.gpu_memory_limit,
                                 .scheduler = order.scheduler};
    try {
      distributed::Team(*transport_, config, {.peak_host_bytes = peak_resident_bytes}).follow();
    } catch (const runtime::UsageError&) {
      continue;  // all ranks have refused the settings, and the leader says why
    }
  }
}

std::shared_ptr<distributed::Team> Ranks::form_team(const runtime::Config& config, int grid_rows) {
  if (!transport_) return nullptr;
  exchange(*transport_,
           {{}, config.workers, config.gpus, config.memory_limit, config.gpu_memory_limit, config.scheduler});
  const auto dismiss = [](distributed::Team* team) {
    const std::unique_ptr<distributed::Team> owned(team);
    try {
      team->dismiss();
    } catch (const runtime::TransportError&) {
      return;  // `end` will meet it again
    }
  };
  return {new distributed::Team(*transport_, config, {.grid_rows = grid_rows, .peak_host_bytes = peak_resident_bytes}),
          dismiss};
}

void Ranks::end(Status status) {
  if (transport_) exchange(*transport_, {.end = status});
}

}  // namespace sluice::cli
