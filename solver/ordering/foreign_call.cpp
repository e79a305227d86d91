#include "ordering/foreign_call.hpp"

#include <pthread.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <future>
#include <mutex>
#include <thread>

#include "sluice/runtime/scope.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

/// METIS draws from the process's one random sequence, so two calls at once would not be repeatable.
constinit std::mutex metis_mutex;
void unlock_metis() { metis_mutex.unlock(); }
[[maybe_unused]] const int metis_fork_handlers = pthread_atfork([] { metis_mutex.lock(); }, unlock_metis, unlock_metis);

/// Gives rand() a sequence of its own for a while.
class PrivateRandom {
 public:
  PrivateRandom() = default;
  PrivateRandom(const PrivateRandom&) = delete;
  PrivateRandom& operator=(const PrivateRandom&) = delete;
  ~PrivateRandom() { setstate(programs_); }

 private:
  alignas(int) std::array<char, 128> state_{};  // the size of the default generator
  char* programs_ = initstate(1, state_.data(), state_.size());
};

/// Notes how a signal is handled, and puts that back at the end.
class KeptSignal {
 public:
  explicit KeptSignal(int number) : number_(number) { sigaction(number_, nullptr, &kept_); }
  KeptSignal(const KeptSignal&) = delete;
  KeptSignal& operator=(const KeptSignal&) = delete;
  ~KeptSignal() { restore(); }

  void restore() const { sigaction(number_, &kept_, nullptr); }
  bool is_replaced() const {
    struct sigaction now = {};
    sigaction(number_, nullptr, &now);
    return now.sa_handler != kept_.sa_handler;
  }

 private:
  int number_;
  struct sigaction kept_ = {};
};

}  // namespace

void run_abandonable(std::function<void()> work) {
  if (!runtime::is_interruptible()) return work();
  std::packaged_task<void()> task(std::move(work));
  std::future<void> done = task.get_future();
  std::thread thread(std::move(task));
  try {
    while (done.wait_for(10ms) != std::future_status::ready) runtime::checkpoint();
  } catch (...) {
    thread.detach();
    throw;
  }
  thread.join();
  done.get();
}

void call_metis(const std::function<void()>& call) {
  const std::scoped_lock lock(metis_mutex);
  const PrivateRandom random;
  const KeptSignal abort(SIGABRT), terminate(SIGTERM);
  // METIS would take a SIGTERM for an error of its own, and crash if it came to another thread. It sets its handler as
  // it starts, so that is undone from the side. It does need SIGABRT, which it raises when memory runs out.
  const std::jthread keeper([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && !terminate.is_replaced()) std::this_thread::sleep_for(20us);
    terminate.restore();
  });
  call();
}

}  // namespace sluice
