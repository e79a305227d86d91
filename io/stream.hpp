#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace sluice::io {

/// Bytes that are read once, from the front: a file, or what a decoder makes of another stream.
class Stream {
 public:
  /// Puts up to `room` bytes into `buffer` and returns their number, which is 0 only at the end.
  using Source = std::function<std::size_t(char* buffer, std::size_t room)>;

  Stream(std::string name, Source source, std::int64_t known_size = 0)
      : name_(std::move(name)), source_(std::move(source)), known_size_(known_size) {}

  /// The file at `path`, or standard input for "-".
  static Stream open(const std::string& path);
  /// `bytes` must outlive the stream.
  static Stream over(std::string_view bytes, std::string name);

  const std::string& name() const { return name_; }
  /// How many bytes the whole stream is sure to have: 0 for a pipe or a decoder.
  std::int64_t known_size() const { return known_size_; }

  /// The next `size` bytes, or fewer at the end, without taking them. The view lasts until the next peek or read.
  std::string_view peek(std::size_t size);
  /// Takes bytes that `peek` has shown.
  void skip(std::size_t size) { position_ += size; }
  /// Takes `size` bytes, or fewer at the end, and returns their number.
  std::size_t read(char* buffer, std::size_t size);
  /// Reads to the end, where decoders compare their checksums.
  void drain();

 private:
  std::size_t pull(char* buffer, std::size_t room);

  std::string name_;
  Source source_;
  std::int64_t known_size_;
  std::string ahead_;  ///< From `position_` on, what was peeked at and not yet taken.
  std::size_t position_ = 0;
  bool ended_ = false;
};

}  // namespace sluice::io
