// One rank's tasks and messages, in the order in which it submits them.
#pragma once

#include <span>
#include <vector>

#include <sluice/runtime/runtime.hpp>
#include <sluice/runtime/task.hpp>

namespace sluice::runtime {

/// A send reads its data and a receive writes it, so each starts when the tasks before it allow, and holds up only the
/// tasks that depend on it. There are no tags: what one rank sends to another is received in the order of the calls.
///
/// A `Communicator` carries the sequence out. Another implementation can record it instead, to predict its time.
class Sequence {
 public:
  Sequence(Runtime& runtime, int rank) : runtime_(runtime), rank_(rank) {}
  virtual ~Sequence() = default;

  Runtime& runtime() const noexcept { return runtime_; }
  int rank() const noexcept { return rank_; }

  virtual void submit(Task task) = 0;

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
  /// The same along a ring, from each of `ranks` to the next. The last gets it late, but none sends it twice, so a
  /// stream of long messages flows at the speed of one link.
  void relay(const Handle& data, std::span<const int> ranks, Place place = Place::cpu());

  /// `acquire` for reading, with the messages moving meanwhile.
  template <class T>
  Acquired<T> await(const Data<T>& data) {
    if (data) await_value(data);
    return acquire(data);
  }
  /// Waits for all tasks and messages so far.
  virtual void wait() = 0;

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
  virtual void add_send(const Handle& data, int to, Place place) = 0;
  virtual void add_receive(const Handle& data, int from, Place place) = 0;
  /// The bytes of the next message from that rank.
  virtual std::size_t await_size(int from) = 0;
  /// Returns when the data can be acquired at once.
  virtual void await_value(const Handle& data) = 0;

  Runtime& runtime_;
  int rank_;
};

}  // namespace sluice::runtime
