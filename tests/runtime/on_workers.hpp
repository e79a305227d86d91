// What the runtime's tests share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sluice/runtime.hpp>
#include <thread>

namespace sluice::runtime {

/// A runtime with no GPU, and as many workers as the parameter says.
class OnWorkers : public testing::TestWithParam<int> {
 protected:
  Runtime rt_{{.workers = GetParam(), .gpus = 0}};
  TaskGroup group_{rt_};
};

#define SLUICE_AT_EACH_WORKER_COUNT(Suite) \
  INSTANTIATE_TEST_SUITE_P(Workers, Suite, testing::Values(1, 2, 8), testing::PrintToStringParamName())

/// Matches a callable that throws an E whose message contains `text`.
template <class E>
auto throws(const char* text) {
  return testing::ThrowsMessage<E>(testing::HasSubstr(text));
}

/// Waits for another thread. If that never comes, the test's time limit ends it.
template <class Condition>
void await(const Condition& condition) {
  while (!condition()) std::this_thread::yield();
}

}  // namespace sluice::runtime
