// Tasks and data across ranks.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>

#include <sluice/runtime/sequence.hpp>
#include <sluice/runtime/transport.hpp>

namespace sluice::runtime {

namespace detail {
class Transfers;
}

/// What `Communicator::run` throws when another rank failed. It has that rank's message.
class RankError : public Error {
 public:
  RankError(int rank, int code, const std::string& message) : Error(message), rank_(rank), code_(code) {}
  int rank() const noexcept { return rank_; }
  int code() const noexcept { return code_; }

 private:
  int rank_;
  int code_;
};

/// Carries out a `Sequence` of tasks and messages.
///
/// One thread uses it, and only that thread calls the transport: between the tasks that it runs while it waits.
class Communicator final : public Sequence {
 public:
  static constexpr std::size_t default_chunk_bytes = std::size_t{16} << 20;

  /// Keeps references to both. Longer messages go in chunks of `chunk_bytes`, which all ranks must agree on.
  Communicator(Runtime& runtime, Transport& transport, std::size_t chunk_bytes = default_chunk_bytes);
  ~Communicator() override;

  int size() const noexcept { return transport_.size(); }
  /// To other ranks, those still on their way included.
  std::int64_t bytes_sent() const noexcept;
  std::int64_t messages_sent() const noexcept;

  /// All ranks call it. It returns when all have ended their `body`, and its tasks and messages.
  ///
  /// If a body or a task throws, every rank stops and all messages are cleared away. The lowest rank that failed then
  /// rethrows, and the others throw a RankError with the code that `classify` gave. Tasks may still be running when
  /// `body` is left by an exception, so they must own what they use.
  void run(const std::function<void()>& body, const std::function<int(const std::exception_ptr&)>& classify = {});

  /// All ranks call it, outside `run`, and get the bytes of each. Those that come early sleep.
  std::vector<std::string> gather_all(const std::string& own);
  /// Likewise; see `Transport`.
  std::vector<RankGroup> separate(const GraphBlock& own);
  bool can_separate() const { return transport_.can_separate(); }

  /// The rest, and the sequence's own calls, are for the body of `run`.
  void submit(Task task) override;
  /// All ranks submit the same task, on handles that stand for the same data. It runs on the owner of the data that
  /// it writes, to which the owners of the other data send theirs.
  void submit_to_owner(Task task);
  void wait() override;
  /// Moves the messages along, and throws if a rank has failed. For a body that is busy with other things.
  void poll();

 private:
  void add_send(const Handle& data, int to, Place place) override;
  void add_receive(const Handle& data, int from, Place place) override;
  std::size_t await_size(int from) override;
  void await_value(const Handle& data) override;

  Transport& transport_;
  std::unique_ptr<detail::Transfers> transfers_;
};

}  // namespace sluice::runtime
