// Where the bytes of stored factors come from and go to.
#pragma once

#include "sluice/factors.hpp"

namespace sluice::stored {

struct Source {
  std::string name;  ///< For messages.
  std::int64_t size;
  /// Fills the span with the bytes from this offset on, which lie within `size`. Several threads may call it at once.
  std::function<void(std::int64_t, std::span<std::byte>)> read;
};

/// Throws `Failure::bad_input` if the file cannot be read.
Source file_source(const std::string& path);
/// Keeps a reference to the bytes.
Source memory_source(std::span<const std::byte> bytes);

/// Lets `fill` write under a temporary name, and then renames the file. Throws `Failure::write`.
void write_file(const std::string& path, const std::function<void(const ByteSink&)>& fill);

}  // namespace sluice::stored
