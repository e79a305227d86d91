// The seam between the runtime and a library that passes messages.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sluice/runtime/error.hpp>
#include <sluice/runtime/separators.hpp>

namespace sluice::runtime {

/// MPI failed, or cannot be loaded. The ranks can no longer agree on anything, so the job has to end.
class TransportError : public Error {
 public:
  using Error::Error;
};

/// One rank's end of the links between some processes. It serves one thread at a time.
///
/// Messages are shorter than 2^31 bytes. Those with the same sender, receiver and tag match in order. An operation that
/// takes `pending` adds 1 to it, and `progress` takes that off again when the operation is complete.
class Transport {
 public:
  static constexpr int largest_tag = 32767;

  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Whether the process may run other threads beside the one that calls the transport.
  virtual bool allows_threads() const = 0;
  /// Whether the bytes of `send` and `receive` may lie on the calling thread's current GPU.
  virtual bool reaches_gpus() const { return false; }

  /// Is complete only once the receiver has asked for the message.
  virtual void send(std::span<const std::byte> bytes, int to, int tag, int& pending) = 0;
  virtual void receive(std::span<std::byte> bytes, int from, int tag, int& pending) = 0;
  /// Takes a short message from any rank, if one has arrived, and returns its sender.
  virtual std::optional<int> try_receive(std::span<std::byte> bytes, int tag) = 0;
  /// Is complete once all ranks have called it.
  virtual void barrier(int& pending) = 0;
  /// Returns whether an operation was completed.
  virtual bool progress() = 0;

  /// Every rank's bytes, for every rank. It waits for the others.
  virtual std::vector<std::string> gather_all(const std::string& own) = 0;

  virtual bool can_separate() const { return false; }
  /// All ranks call it, and get the group of each vertex in their blocks. The same graph gives the same result.
  virtual std::vector<RankGroup> separate(const GraphBlock& /*own*/) {
    throw UsageError("this transport cannot cut a graph");
  }
};

/// A process's place among those that mpirun or srun started, as its environment tells it.
struct Launch {
  int rank = 0;
  int ranks = 1;
  bool is_uncounted = false;  ///< The launcher does not say how many it started; there are at least `ranks`.

  bool may_have_others() const { return ranks > 1 || is_uncounted; }
};
Launch launch();

/// What to tell a user whose launcher belongs to another MPI.
inline constexpr const char* launcher_cure =
    "use the mpirun of the one that sluice was built with, or 'srun --mpi=pmix' for Open MPI and 'srun --mpi=pmi2' for "
    "MPICH";

/// Loads the MPI back end, libsluice_mpi.so, and connects all ranks of the job. A program that starts MPI only in this
/// way does not link it, and pays nothing for it when it runs alone. Throws OutOfMemory if a limit leaves MPI no room
/// to start.
std::unique_ptr<Transport> connect_launched_ranks();

/// Loads it likewise, and connects the ranks of a communicator of the caller, who has initialized MPI. The handle is
/// what MPI_Comm_c2f gives, which is an integer in every MPI.
std::unique_ptr<Transport> connect_communicator(int fortran_handle);

}  // namespace sluice::runtime
