// The messages of one rank, and the protocol that carries them.
//
// A message is an envelope, which tells its number and size, and then its chunks, which move only when the receiver
// has room for them. A rank that fails sends everybody an envelope that says so. Sends are synchronous, so once all
// ranks have seen theirs complete and have met at a barrier, no message is left anywhere.
#pragma once

#include <list>
#include <map>
#include <set>
#include <sluice/runtime/transport.hpp>

#include "mpi/turn.hpp"

namespace sluice::runtime::detail {

class Transfers {
 public:
  /// Thrown through the body of a run when another rank, or a task, has failed.
  struct Interrupted {};

  Transfers(Engine& engine, Transport& transport, std::size_t chunk_bytes);

  Group& tasks() { return tasks_; }
  std::int64_t bytes_sent() const { return bytes_sent_; }
  std::int64_t messages_sent() const { return messages_sent_; }

  void send(const Handle& data, int to, Place place);
  void receive(const Handle& data, int from, Place place);
  /// That of the message that `receive` would take next, if its envelope is here.
  std::optional<std::size_t> next_size(int from) const;
  /// The flag is set when the tasks and messages so far have written the data. It is good until the next call.
  const bool& watch(const Handle& data);
  bool all_done() const { return transfers_.empty() && tasks_.idle(); }

  void poll();
  /// Polls, and runs tasks in between.
  void work_until(const std::function<bool()>& reached);
  /// Waits for the other ranks.
  void meet();

  /// Ends a run on all ranks, dropping what is left of it. Returns whether any of them failed.
  bool conclude(bool failed);

 private:
  struct Envelope {
    static constexpr std::int64_t failure = -1;
    std::int64_t number = failure;  ///< Among the messages of this run from its sender to its receiver.
    std::size_t bytes = 0;
  };

  struct Transfer {
    enum class Kind { send, receive, watch };
    Transfer(Engine& engine, const Handle& data, Place place, Kind its_kind, int its_peer, std::int64_t number)
        : turn(engine, data, its_kind == Kind::receive ? Mode::write : Mode::read, place),
          kind(its_kind),
          peer(its_peer),
          envelope{number, data.bytes()} {}

    Turn turn;
    Kind kind;
    int peer;
    Envelope envelope;
    bool started = false;
    int pending = 0;
  };

  struct Peer {
    std::int64_t sends = 0;
    std::int64_t receives = 0;
    std::set<std::int64_t> unfinished_sends;
    std::map<std::int64_t, std::size_t> announced;  ///< The sizes of its messages that we have not asked for yet.
  };

  Peer& peer_at(int rank);
  /// The host, unless `wanted` is a running GPU that the transport reaches.
  Place reachable(Place wanted) const;
  /// Two runs in a row use different tags for their envelopes: a rank may start the next before we have left this one.
  int envelope_tag() const { return runs_ % 2; }
  bool progress();
  bool read_envelopes();
  bool advance();
  bool start(Transfer& transfer);
  bool clear_away();
  void repeat(const std::function<bool()>& step, const std::function<bool()>& reached);

  Engine& engine_;
  Transport& transport_;
  const std::size_t chunk_bytes_;
  const std::unique_ptr<std::byte[]> sink_;  ///< Takes the chunks that nobody wants, also when memory has run out.
  const Envelope failure_notice_;
  Group tasks_;
  std::list<Transfer> transfers_;
  std::vector<Peer> peers_;
  std::int64_t bytes_sent_ = 0;
  std::int64_t messages_sent_ = 0;
  /// The GPU of this run's latest message that named one. A CUDA-aware MPI works in the thread's current device.
  Place gpu_ = Place::cpu();
  int runs_ = 0;
  int pending_ = 0;  ///< Notices, barriers and unwanted chunks.
  int sinking_ = 0;
  bool watched_ = false;
  bool peer_failed_ = false;
};

}  // namespace sluice::runtime::detail
