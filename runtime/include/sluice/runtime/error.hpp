// The exceptions that the runtime throws.
#pragma once

#include <stdexcept>

namespace sluice::runtime {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller broke a rule: a malformed setting, a wrong free, a read of data that has no value.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Host, pinned or device memory ran out, and nothing in flight could free any.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A GPU or its driver failed, or a task needs a GPU that is not there.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// What TaskGroup::wait throws after TaskGroup::cancel.
class Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace sluice::runtime
