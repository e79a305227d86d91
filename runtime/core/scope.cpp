#include <cfenv>
#include <ctime>
#include <sluice/runtime/error.hpp>
#include <sluice/runtime/runtime.hpp>
#include <sluice/runtime/scope.hpp>
#include <utility>

#include "core/interruption.hpp"
#include "workers/role.hpp"

namespace sluice::runtime {
namespace detail {
namespace {

/// Good to a few milliseconds, and several times quicker to read than the steady clock.
std::chrono::nanoseconds coarse_now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Interruption::Interruption(const std::function<bool()>& interrupted)
    : interrupted_(interrupted), next_question_(coarse_now() + poll_interval) {}

std::exception_ptr Interruption::poll() noexcept {
  if (state_ == State::running && std::this_thread::get_id() == owner_ && coarse_now() >= next_question_) ask();
  return state_ == State::interrupted ? reason_ : nullptr;
}

/// The thread may be deep in a task that flushes to zero. The application's code must not notice that.
void Interruption::ask() noexcept {
  const RoleScope scope;
  this_role = {};
  std::fenv_t arithmetic;
  std::fegetenv(&arithmetic);
  std::fesetenv(FE_DFL_ENV);
  try {
    if (interrupted_()) throw Cancelled("the computation was interrupted");
  } catch (...) {
    reason_ = std::current_exception();
    state_ = State::interrupted;
  }
  std::fesetenv(&arithmetic);
  next_question_ = coarse_now() + poll_interval;
}

}  // namespace detail

using detail::this_role;

Scope::Scope(Runtime& runtime)
    : outer_engine_(std::exchange(this_role.engine, &runtime.engine())), outer_interruption_(this_role.interruption) {}

Scope::Scope(Runtime& runtime, const std::function<bool()>& interrupted) : Scope(runtime) {
  if (!interrupted) return;
  interruption_ = std::make_shared<detail::Interruption>(interrupted);
  this_role.interruption = interruption_.get();
}

Scope::~Scope() {
  if (interruption_) interruption_->end();
  this_role.engine = outer_engine_;
  this_role.interruption = outer_interruption_;
}

void checkpoint() {
  if (this_role.interruption == nullptr) return;
  if (const std::exception_ptr reason = this_role.interruption->poll()) std::rethrow_exception(reason);
}

bool is_interruptible() noexcept { return this_role.interruption != nullptr; }

}  // namespace sluice::runtime
