// Tasks and data across ranks.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>

#include <sluice/runtime/runtime.hpp>
#include <sluice/runtime/task.hpp>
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

/// Submits tasks and messages in one sequence. A send reads its data and a receive writes it, so each starts when the
/// tasks before it allow, and holds up only the tasks that depend on it. There are no tags: what one rank sends to
/// another is received in the order of the calls.
///
/// One thread uses it, and only that thread calls the transport: between the tasks that it runs while it waits.
class Communicator {
 public:
  static constexpr std::size_t default_chunk_bytes = std::size_t{16} << 20;

  /// Keeps references to both. Longer messages go in chunks of `chunk_bytes`, which all ranks must agree on.
  Communicator(Runtime& runtime, Transport& transport, std::size_t chunk_bytes = default_chunk_bytes);
  ~Communicator();

  Runtime& runtime() const noexcept { return runtime_; }
  int rank() const noexcept { return transport_.rank(); }
  int size() const noexcept { return transport_.size(); }
  /// To other ranks, those still on their way included.
  std::int64_t bytes_sent() const noexcept;

  /// All ranks call it. It returns when all have ended their `body`, and its tasks and messages.
  ///
  /// If a body or a task throws, every rank stops and all messages are cleared away. The lowest rank that failed then
  /// rethrows, and the others throw a RankError with the code that `classify` gave. Tasks may still be running when
  /// `body` is left by an exception, so they must own what they use.
  void run(const std::function<void()>& body, const std::function<int(const std::exception_ptr&)>& classify = {});

  /// All ranks call it, outside `run`, and get the bytes of each. Those that come early sleep.
  std::vector<std::string> gather_all(const std::string& own);

  /// The rest is for the body of `run`.
  void submit(Task task);
  /// All ranks submit the same task, on handles that stand for the same data. It runs on the owner of the data that
  /// it writes, to which the owners of the other data send theirs.
  void submit_to_owner(Task task);

  /// With a GPU as `place`, the message goes straight from or to that GPU's memory if the transport reaches it and the
  /// GPU has room to spare. That GPU then becomes the thread's current device. Other messages pass through the host.
  void send(const Handle& data, int to, Place place = Place::cpu());
  /// The message must have the size of the data.
  void receive(const Handle& data, int from, Place place = Place::cpu());
  /// Waits until the sender has the message ready, and returns data of its size, into which it is on its way.
  template <class T>
  Data<T> receive(int from) {
    Data<T> data = runtime_.create<T>(await_size(from) / sizeof(T), {.owner = from});
    receive(data, from);
    return data;
  }
  /// Brings the value from its owner to the others of `ranks`, along a binomial tree. All of these call it.
  void broadcast(const Handle& data, std::span<const int> ranks, Place place = Place::cpu());

  /// `acquire` for reading, with the messages moving meanwhile.
  template <class T>
  Acquired<T> await(const Data<T>& data) {
    await_value(data);
    return acquire(data);
  }
  /// Waits for all tasks and messages so far.
  void wait();
  /// Moves the messages along, and throws if a rank has failed. For a body that is busy with other things.
  void poll();

  /// Sends and receives values that are at hand. `post` does not wait.
  template <class T>
  void post(std::vector<T> values, int to) {
    send(runtime_.adopt(std::move(values)), to);
  }
  template <class T>
  std::vector<T> take(int from) {
    const Acquired<T> values = await(receive<T>(from));
    return {values.begin(), values.end()};
  }

 private:
  std::size_t await_size(int from);
  void await_value(const Handle& data);

  Runtime& runtime_;
  Transport& transport_;
  std::unique_ptr<detail::Transfers> transfers_;
};

}  // namespace sluice::runtime
