#pragma once

#include <coroutine>
#include <exception>

#include "factor/devices.hpp"

namespace sluice {

/// A coroutine that submits tasks, and in between needs numbers that they write, such as whether a panel's pivots
/// passed. `co_await data` gives their address in host memory, which holds until the next `co_await`; for a vector of
/// handles it gives a vector of addresses. Await only named variables: GCC 12 mishandles temporaries there.
///
/// It never waits by itself. Whoever calls `advance` does: a host task on one rank, the communicator on a grid.
class Procedure {
 public:
  struct Promise {
    std::span<const Data<Index>> awaited;
    std::vector<const Index*> addresses;
    std::exception_ptr failure;

    struct ForOne : std::suspend_always {
      const Promise& promise;
      const Index* await_resume() const { return promise.addresses.front(); }
    };
    struct ForMany : std::suspend_always {
      const Promise& promise;
      std::span<const Index* const> await_resume() const { return promise.addresses; }
    };
    ForOne await_transform(const Data<Index>& data) { return awaited = {&data, 1}, ForOne{{}, *this}; }
    ForMany await_transform(const std::vector<Data<Index>>& data) { return awaited = data, ForMany{{}, *this}; }

    Procedure get_return_object() { return Procedure(std::coroutine_handle<Promise>::from_promise(*this)); }
    std::suspend_always initial_suspend() const noexcept { return {}; }
    std::suspend_always final_suspend() const noexcept { return {}; }
    void return_void() const {}
    void unhandled_exception() { failure = std::current_exception(); }
  };
  using promise_type = Promise;

  Procedure(Procedure&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  ~Procedure() {
    if (frame_) frame_.destroy();
  }

  /// Runs on with the addresses of what it awaited last. Returns what it awaits next, which is nothing at its end.
  std::span<const Data<Index>> advance(std::vector<const Index*> addresses) {
    Promise& promise = frame_.promise();
    promise.addresses = std::move(addresses);
    promise.awaited = {};
    frame_.resume();
    if (promise.failure) std::rethrow_exception(promise.failure);
    return promise.awaited;
  }

 private:
  explicit Procedure(std::coroutine_handle<Promise> frame) : frame_(frame) {}

  std::coroutine_handle<Promise> frame_;
};

}  // namespace sluice
