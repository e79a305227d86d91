// What libarchive opens: bzip2, xz and zstd streams, and tar and zip archives. Nothing is unpacked to disk.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "stream.hpp"

struct archive;

namespace sluice::io {

/// These two judge by the first 512 bytes of a file.
bool is_compressed(std::string_view head);
bool is_archive(std::string_view head);

Stream decompress(Stream packed);

class Archive {
 public:
  /// With `single`, it is one compressed stream rather than a collection of files.
  Archive(Stream packed, bool single);
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;

  const std::string& name() const { return packed_.name(); }
  /// Moves on to the next regular file, and returns its path.
  std::optional<std::string> next();
  /// Reads from that file, as a `Stream::Source` does.
  std::size_t read(char* buffer, std::size_t room);

 private:
  std::ptrdiff_t feed(const void** block) noexcept;
  [[noreturn]] void fail() const;

  Stream packed_;
  std::vector<char> block_ = std::vector<char>(1 << 16);
  std::exception_ptr feed_failure_;  ///< It may not pass through libarchive.
  std::unique_ptr<archive, int (*)(archive*)> handle_;
};

}  // namespace sluice::io
