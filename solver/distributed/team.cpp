#include "distributed/team.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/as_error.hpp"
#include "distributed/shared_ordering.hpp"
#include "sluice/kernels/blas.hpp"

namespace sluice::distributed {
namespace {

/// No `Failure` has this number: the leader answers it with a new plan, and the caller never sees it.
constexpr int overgrown_code = -1;

/// An exception of the caller's own, from its progress callback, is a cancellation to the other ranks.
int failure_code(const std::exception_ptr& failure) {
  try {
    try {
      std::rethrow_exception(failure);
    } catch (...) {
      rethrow_as_error();
    }
  } catch (const Error& error) {
    return static_cast<int>(error.failure());
  } catch (const Overgrown&) {
    return overgrown_code;
  } catch (...) {
    return static_cast<int>(Failure::cancelled);
  }
  return 0;
}

}  // namespace

Team::Team(runtime::Transport& transport, const runtime::Config& config, TeamSettings settings)
    : settings_(std::move(settings)),
      bindings_(runtime::bind_ranks(transport, config)),
      runtime_(runtime::make_runtime(bindings_.ranks[transport.rank()], config)),
      comm_(*runtime_, transport, settings_.chunk_bytes),
      leaders_firsts_(transport.size(), std::numeric_limits<Index>::max()) {
  leaders_firsts_[leader] = 0;
}

void Team::together(const std::function<void()>& body) {
  const runtime::Scope scope(*runtime_);
  try {
    comm_.run(body, failure_code);
  } catch (const runtime::RankError& error) {
    if (error.code() == overgrown_code) throw Overgrown();
    const auto failure = static_cast<Failure>(error.code());
    const bool names_rank = error.rank() != leader && failure != Failure::singular;
    throw Error(failure, names_rank ? fmt::format("rank {}: {}", error.rank(), error.what()) : error.what());
  }
}

void Team::lead(const std::function<void()>& work) {
  std::exception_ptr failure;
  if (comm_.rank() == leader) {
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    dismiss();
  } else {
    follow();
  }
  together([&] {
    if (failure) std::rethrow_exception(failure);
  });
}

void Team::follow() {
  for (Command command = announce({}); command.kind != Command::Kind::dismiss; command = announce({})) {
    const kernels::cpu::SingleThreadedBlas blas;
    try {
      together([&] { perform(command, {}); });
    } catch (const runtime::TransportError&) {
      throw;
    } catch (const std::exception&) {
      continue;  // the leader has it too, and decides what follows
    }
  }
}

Command Team::announce(const Command& command) {
  std::string message;
  if (comm_.rank() == leader) {
    const auto append = [&](const auto& value) { message.append(reinterpret_cast<const char*>(&value), sizeof value); };
    append(command);
    for (const auto& held : factors_) append(held.first);
  }
  message = comm_.gather_all(message)[leader];
  Command announced;
  std::memcpy(&announced, message.data(), sizeof announced);
  std::vector<int> kept((message.size() - sizeof announced) / sizeof(int));
  std::ranges::copy(message.substr(sizeof announced), reinterpret_cast<char*>(kept.data()));
  std::erase_if(factors_, [&](const auto& held) { return std::ranges::count(kept, held.first) == 0; });
  if (factors_.empty()) figures_ = {};
  sent_before_command_ = comm_.bytes_sent();
  return announced;
}

void Team::command(Command command, const Leading& leading) {
  command.follows_failure = !interrupted_.insert(command.factors).second;
  announce(command);
  together([&] {
    if (leading.before) leading.before();
    perform(command, leading);
    if (leading.after) leading.after();
  });
  interrupted_.erase(command.factors);
}

template <class T>
void Team::prepare(const Command& command) {
  if (command.scalar != scalar_number<T>) return;
  if (command.kind == Command::Kind::start_gpus) return devices<T>().start_gpus(command.entries);
  factors_[command.factors] = make_rank_factors<T>(comm_, {devices<T>(), devices<Single<T>>()}, command, block_);
}

void Team::perform(const Command& command, const Leading& leading) {
  if (command.kind == Command::Kind::create || command.kind == Command::Kind::start_gpus) {
#define SLUICE_PREPARE(T) prepare<T>(command);
    SLUICE_FOR_EACH_SCALAR(SLUICE_PREPARE)
  } else if (command.kind == Command::Kind::order) {
    help_to_order(comm_);
  } else if (command.kind == Command::Kind::census) {
    const runtime::Counters counters = runtime_->counters();
    figures_.peak_host_bytes = settings_.peak_host_bytes ? settings_.peak_host_bytes() : counters.peak_host_bytes;
    figures_.peak_device_bytes = counters.peak_device_bytes;
    comm_.post(std::vector{figures_}, leader);
  } else {
    Holding holding = command.origin == Origin::in_blocks ? block_ : leading.holding;
    if (command.origin == Origin::on_leader) holding.firsts = leaders_firsts_;
    RankFactors& factors = *factors_.at(command.factors);
    factors.perform(command, holding, leading.report);
    count_bytes(command, factors.flops());
  }
}

void Team::count_bytes(const Command& command, double flops) {
  const std::int64_t sent = comm_.bytes_sent() - sent_before_command_;
  if (command.kind == Command::Kind::take_values) values_sent_ = sent;
  if (command.kind == Command::Kind::factor) figures_ = {flops, values_sent_ + sent};
  if (command.kind == Command::Kind::solve || command.kind == Command::Kind::apply) figures_.solve_bytes_sent = sent;
}

std::vector<RankFigures> Team::census() {
  std::vector<RankFigures> figures;
  const auto collect = [&] {
    for (int rank = 0; rank < comm_.size(); ++rank) figures.push_back(comm_.take<RankFigures>(rank).front());
  };
  command({.kind = Command::Kind::census}, {.after = collect});
  return figures;
}

}  // namespace sluice::distributed
