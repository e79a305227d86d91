#include "ranks.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "console.hpp"
#include "host.hpp"
#include "last_words.hpp"

namespace sluice::cli {
namespace {

/// What the leader tells the others. Only it reads the command line, so a mistake there is reported once.
struct Order {
  std::optional<Status> end{};  ///< Or else they form a pool, with these resources each.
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

/// The words with a blank between them, and in quotes where they hold one.
std::string command_line(const std::vector<std::string>& words) {
  std::string line = "sluice";
  for (const std::string& word : words) line += word.find(' ') == std::string::npos ? " " + word : " \"" + word + '"';
  return line;
}

constexpr const char* cure_for_a_sweep = "to let each solve a system of its own, add --no-mpi";

/// An MPI that cannot start ends the process, in its own words. Those seldom name the usual cause.
std::unique_ptr<runtime::Transport> start_mpi() {
  const LastWords words(fmt::format("sluice: error: MPI did not start. The launcher may belong to another MPI: {}\n",
                                    runtime::launcher_cure));
  return runtime::connect_launched_ranks();
}

}  // namespace

Ranks::Ranks(const std::vector<std::string>& words) {
  const auto flags_end = std::ranges::find(words, "--");
  if (std::find(words.begin(), flags_end, "--no-mpi") != flags_end || !runtime::launch().may_have_others()) return;
  transport_ = start_mpi();
  std::error_code ignored;
  commands_ = transport_->gather_all(command_line(words));
  hosts_ = transport_->gather_all(host_name());
  folders_ = transport_->gather_all(std::filesystem::current_path(ignored));
}

void Ranks::require_one_command() const {
  for (std::size_t rank = 1; rank < commands_.size(); ++rank) {
    if (commands_[rank] == commands_[0]) continue;
    throw UsageError(fmt::format("the ranks share one solve, but rank 0 was started as '{}' and rank {} as '{}'; {}",
                                 commands_[0], rank, commands_[rank], cure_for_a_sweep));
  }
  // On another host, a launcher falls back to the home folder if that of rank 0 is not there.
  for (std::size_t rank = 1; rank < folders_.size(); ++rank) {
    if (hosts_[rank] != hosts_[0] || folders_[rank] == folders_[0]) continue;
    return complain("warning", fmt::format("the ranks share one solve of the files in {}, though rank {} is in {}; {}",
                                           folders_[0], rank, folders_[rank], cure_for_a_sweep));
  }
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
      RankPool(*transport_, config, {.peak_host_bytes = peak_resident_bytes}).serve();
    } catch (const Error& error) {
      // All ranks have refused the settings, and the leader says why.
      if (error.failure() != Failure::bad_input) throw;
    }
  }
}

std::unique_ptr<RankPool> Ranks::form_pool(const runtime::Config& config, int grid_rows) {
  if (!transport_) return nullptr;
  exchange(*transport_,
           {{}, config.workers, config.gpus, config.memory_limit, config.gpu_memory_limit, config.scheduler});
  return std::make_unique<RankPool>(*transport_, config, RankPoolOptions{grid_rows, peak_resident_bytes});
}

void abort_unjoined_job(Status status) {
  const char* const socket = std::getenv("PMI_FD");
  if (socket == nullptr) return;
  const std::string command = fmt::format("cmd=abort exitcode={}\n", static_cast<int>(status));
  send(std::atoi(socket), command.data(), command.size(), MSG_NOSIGNAL);
}

void Ranks::end(Status status) {
  if (transport_) exchange(*transport_, {.end = status});
}

}  // namespace sluice::cli
