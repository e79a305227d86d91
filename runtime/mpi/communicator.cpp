#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <sluice/runtime/communicator.hpp>

#include "mpi/transfers.hpp"

namespace sluice::runtime {
namespace {

std::string message_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::bad_alloc&) {
    return "the host is out of memory";
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an unknown exception was thrown";
  }
}

/// That of the first task that failed, if one did.
std::exception_ptr failure_of(detail::Group& tasks) {
  try {
    tasks.wait(nullptr);
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

Communicator::Communicator(Runtime& runtime, Transport& transport, std::size_t chunk_bytes)
    : Sequence(runtime, transport.rank()), transport_(transport) {
  if (chunk_bytes == 0 || chunk_bytes > INT_MAX) throw UsageError("a chunk has from 1 to 2^31 - 1 bytes");
  transfers_ = std::make_unique<detail::Transfers>(runtime.engine(), transport, chunk_bytes);
}

Communicator::~Communicator() = default;

std::int64_t Communicator::bytes_sent() const noexcept { return transfers_->bytes_sent(); }
std::int64_t Communicator::messages_sent() const noexcept { return transfers_->messages_sent(); }

void Communicator::run(const std::function<void()>& body,
                       const std::function<int(const std::exception_ptr&)>& classify) {
  std::exception_ptr failure;
  bool task_failed = false;
  bool any_failed = false;
  try {
    try {
      body();
      wait();
    } catch (const detail::Transfers::Interrupted&) {
      task_failed = transfers_->tasks().stopped();
    } catch (const TransportError&) {
      throw;
    } catch (...) {
      failure = std::current_exception();
    }
    any_failed = transfers_->conclude(failure || task_failed);
  } catch (...) {
    // MPI may still write to the buffers of the open transfers, so they are never given back.
    transfers_->tasks().cancel();
    static_cast<void>(std::exchange(transfers_, nullptr).release());  // NOLINT(bugprone-unused-return-value)
    transfers_ = std::make_unique<detail::Transfers>(runtime().engine(), transport_, 1);
    throw;
  }
  const std::exception_ptr from_tasks = failure_of(transfers_->tasks());
  if (!any_failed) return;

  if (task_failed) failure = from_tasks;
  const std::vector<std::string> accounts =
      transport_.gather_all(failure ? fmt::format("{} {}", classify ? classify(failure) : 0, message_of(failure)) : "");
  const auto first = std::ranges::find_if(accounts, [](const std::string& account) { return !account.empty(); });
  const auto culprit = static_cast<int>(first - accounts.begin());
  if (culprit == rank()) std::rethrow_exception(failure);
  throw RankError(culprit, std::stoi(*first), first->substr(first->find(' ') + 1));
}

std::vector<std::string> Communicator::gather_all(const std::string& own) {
  transfers_->meet();
  return transport_.gather_all(own);
}

std::vector<RankGroup> Communicator::separate(const GraphBlock& own) {
  transfers_->meet();
  return transport_.separate(own);
}

void Communicator::submit(Task task) { transfers_->tasks().add(std::move(task)); }

void Communicator::submit_to_owner(Task task) {
  std::optional<int> owner;
  for (const Access& access : task.data) {
    if (!access.handle || !detail::writes(access.mode)) continue;
    if (owner.value_or(access.handle.owner()) != access.handle.owner()) {
      throw UsageError(fmt::format("'{}' writes data of two ranks", task.name));
    }
    owner = access.handle.owner();
  }
  if (!owner) throw UsageError(fmt::format("'{}' writes no data, so no rank owns it", task.name));
  for (const Access& access : task.data) {
    if (!access.handle || access.mode != Mode::read || access.handle.owner() == *owner) continue;
    if (rank() == access.handle.owner()) send(access.handle, *owner);
    if (rank() == *owner) receive(access.handle, access.handle.owner());
  }
  if (rank() == *owner) submit(std::move(task));
}

void Communicator::add_send(const Handle& data, int to, Place place) { transfers_->send(data, to, place); }

void Communicator::add_receive(const Handle& data, int from, Place place) { transfers_->receive(data, from, place); }

void Communicator::wait() {
  transfers_->work_until([this] { return transfers_->all_done(); });
  poll();  // the last task may have failed
}

void Communicator::poll() { transfers_->poll(); }

std::size_t Communicator::await_size(int from) {
  std::optional<std::size_t> size;
  transfers_->work_until([&] { return (size = transfers_->next_size(from)).has_value(); });
  return size.value_or(0);
}

void Communicator::await_value(const Handle& data) {
  const bool& there = transfers_->watch(data);
  transfers_->work_until([&there] { return there; });
}

}  // namespace sluice::runtime
