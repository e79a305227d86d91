// The transport by MPI. It is in a shared library of its own, which needs no symbol from the rest of the runtime.
#include <sluice/runtime/mpi.hpp>

#include <dlfcn.h>

#include <cstdlib>
#include <mutex>
#include <string_view>
#include <utility>

#include "scotch/scotch.hpp"

namespace sluice::runtime {
namespace {

void check(int code) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(code, text, &length);
  throw TransportError(std::string("MPI failed: ") + text);
}

int narrow(std::size_t count) {
  if (!std::in_range<int>(count)) throw TransportError("a message is too long for MPI");
  return static_cast<int>(count);
}

bool holds(int (*query)(int*)) {
  int answer = 0;
  check(query(&answer));
  return answer != 0;
}

/// Whether a control variable of the tool interface is known, and off.
bool is_switched_off(const char* variable) {
  int granted = 0;
  if (MPI_T_init_thread(MPI_THREAD_SERIALIZED, &granted) != MPI_SUCCESS) return false;
  int index = 0;
  int count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  bool off = false;
  if (MPI_T_cvar_get_index(variable, &index) == MPI_SUCCESS &&
      MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count) == MPI_SUCCESS) {
    long long value = 0;  // room for a bool or any integer
    off = count == 1 && MPI_T_cvar_read(handle, &value) == MPI_SUCCESS && value == 0;
    MPI_T_cvar_handle_free(&handle);
  }
  MPI_T_finalize();
  return off;
}

/// Open MPI 4 answers the query by how it was built, also where its support has been switched off.
bool is_cuda_aware() {
  if (const char* chosen = std::getenv("SLUICE_MPI_GPUDIRECT")) return std::string_view(chosen) == "1";
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return query != nullptr && query() == 1 && !is_switched_off("opal_cuda_support");
}

/// Open MPI and the family of MPICH differ in nearly all arguments, but not in those of this call.
bool is_the_mpi_of_the_build() {
  char version[8192] = {};
  int length = 0;
  MPI_Get_library_version(version, &length);
  const bool is_open_mpi = std::string_view(version).find("Open MPI") != std::string_view::npos;
#ifdef OPEN_MPI
  return is_open_mpi;
#else
  return !is_open_mpi;
#endif
}

/// MPI, where it was we who initialized it.
struct Session {
  bool broken = false;  ///< Finalizing would wait for ranks that may never come.

  Session() {
    int granted = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted));
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    if (!broken && !holds(MPI_Finalized)) MPI_Finalize();
  }

  /// Null if the application initialized MPI.
  static std::shared_ptr<Session> join() {
    static std::mutex mutex;
    static std::weak_ptr<Session> current;
    const std::scoped_lock lock(mutex);
    if (holds(MPI_Finalized)) throw UsageError("MPI has been finalized, and cannot be initialized again");
    if (holds(MPI_Initialized)) return current.lock();
    auto session = std::make_shared<Session>();
    current = session;
    return session;
  }
};

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm given) : session_(Session::join()) {
    if (given == MPI_COMM_NULL) throw UsageError("the communicator is MPI_COMM_NULL");
    int joins_two_groups = 0;
    check(MPI_Comm_test_inter(given, &joins_two_groups));
    if (joins_two_groups != 0) throw UsageError("an intercommunicator cannot be used");
    check(MPI_Query_thread(&thread_level_));
    if (thread_level_ < MPI_THREAD_SERIALIZED && !holds(MPI_Is_thread_main)) {
      throw UsageError("only the thread that initialized MPI may call it below MPI_THREAD_SERIALIZED");
    }
    check(MPI_Comm_rank(given, &rank_));
    check(MPI_Comm_size(given, &size_));
    check(MPI_Comm_dup(given, &comm_));
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  }

  ~MpiTransport() override {
    broken_ = broken_ || !requests_.empty();
    if (broken_ && session_) session_->broken = true;
    if (!broken_ && !holds(MPI_Finalized)) MPI_Comm_free(&comm_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  bool allows_threads() const override { return thread_level_ >= MPI_THREAD_FUNNELED; }
  bool reaches_gpus() const override {
    static const bool aware = is_cuda_aware();
    return aware;
  }

  void send(std::span<const std::byte> bytes, int to, int tag, int& pending) override {
    note(MPI_Issend(bytes.data(), narrow(bytes.size()), MPI_BYTE, to, tag, comm_, new_request(pending)));
  }

  void receive(std::span<std::byte> bytes, int from, int tag, int& pending) override {
    note(MPI_Irecv(bytes.data(), narrow(bytes.size()), MPI_BYTE, from, tag, comm_, new_request(pending)));
  }

  std::optional<int> try_receive(std::span<std::byte> bytes, int tag) override {
    int arrived = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    note(MPI_Improbe(MPI_ANY_SOURCE, tag, comm_, &arrived, &message, &status));
    if (arrived == 0) return std::nullopt;
    note(MPI_Mrecv(bytes.data(), narrow(bytes.size()), MPI_BYTE, &message, MPI_STATUS_IGNORE));
    return status.MPI_SOURCE;
  }

  void barrier(int& pending) override {
    expect_intact();
    note(MPI_Ibarrier(comm_, new_request(pending)));
  }

  bool progress() override {
    if (requests_.empty()) return false;
    int count = 0;
    note(MPI_Testsome(narrow(requests_.size()), requests_.data(), &count, completed_.data(), MPI_STATUSES_IGNORE));
    if (count <= 0) return false;
    for (const int i : std::span(completed_).first(count)) --*std::exchange(counters_[i], nullptr);
    std::erase(requests_, MPI_REQUEST_NULL);
    std::erase(counters_, nullptr);
    return true;
  }

  std::vector<std::string> gather_all(const std::string& own) override {
    expect_intact();
    const int length = narrow(own.size());
    std::vector<int> lengths(size_);
    note(MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, comm_));
    std::vector<int> starts = {0};
    for (const int each : lengths) starts.push_back(narrow(static_cast<std::size_t>(starts.back()) + each));
    std::string joined(starts.back(), '\0');
    note(MPI_Allgatherv(own.data(), length, MPI_BYTE, joined.data(), lengths.data(), starts.data(), MPI_BYTE, comm_));
    std::vector<std::string> all(size_);
    for (int r = 0; r < size_; ++r) all[r] = joined.substr(starts[r], lengths[r]);
    return all;
  }

  bool can_separate() const override { return detail::has_scotch(); }
  std::vector<RankGroup> separate(const GraphBlock& own) override {
    expect_intact();
    try {
      return detail::separate_by_scotch(comm_, own);
    } catch (const UsageError&) {
      throw;  // as all ranks do
    } catch (...) {
      broken_ = true;
      throw;
    }
  }

 private:
  /// After a failure the other ranks may never join a collective call.
  void expect_intact() const {
    if (broken_) throw TransportError("MPI has failed, so the ranks cannot go on together");
  }

  void note(int code) {
    broken_ = broken_ || code != MPI_SUCCESS;
    check(code);
  }

  MPI_Request* new_request(int& pending) {
    if (const std::size_t room = 2 * requests_.size() + 16; requests_.size() == completed_.size()) {
      requests_.reserve(room);
      counters_.reserve(room);
      completed_.resize(room);
    }
    counters_.push_back(&++pending);
    return &requests_.emplace_back(MPI_REQUEST_NULL);
  }

  std::shared_ptr<Session> session_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int thread_level_ = MPI_THREAD_SINGLE;
  bool broken_ = false;
  std::vector<MPI_Request> requests_;
  std::vector<int*> counters_;  ///< One for each request.
  std::vector<int> completed_;
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport(MPI_Comm communicator) {
  return std::make_unique<MpiTransport>(communicator);
}

/// What `connect_launched_ranks` looks up. The caller owns the result.
extern "C" Transport* sluice_connect_world() { return make_mpi_transport(MPI_COMM_WORLD).release(); }

/// What `connect_communicator` looks up.
extern "C" Transport* sluice_connect_communicator(int fortran_handle) {
  if (!is_the_mpi_of_the_build() || !holds(MPI_Initialized) || holds(MPI_Finalized))
    throw UsageError("MPI is not running, or the communicator belongs to another MPI than sluice was built with");
  return make_mpi_transport(MPI_Comm_f2c(fortran_handle)).release();
}

}  // namespace sluice::runtime
