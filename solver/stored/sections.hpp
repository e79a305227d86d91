// The container of stored factors: a signature, a version, and sections that each have a name, a length and a checksum.
#pragma once

#include <string_view>

#include "core/array.hpp"
#include "core/types.hpp"
#include "sluice/runtime/runtime.hpp"
#include "stored/files.hpp"

namespace sluice::stored {

class SectionWriter {
 public:
  /// Writes the signature and the version. Keeps a reference to `sink`.
  explicit SectionWriter(const ByteSink& sink);

  void begin(std::string_view name, Offset bytes);
  /// Appends these numbers, each converted to `Stored`.
  template <class Stored, class Number>
  void put(std::span<const Number> numbers) {
    for (constexpr std::size_t batch = 512; !numbers.empty();
         numbers = numbers.subspan(std::min(batch, numbers.size()))) {
      std::array<Stored, batch> converted;
      const std::size_t size = std::min(batch, numbers.size());
      for (std::size_t k = 0; k < size; ++k) converted[k] = static_cast<Stored>(numbers[k]);
      put_bytes(std::as_bytes(std::span(converted).first(size)));
    }
  }
  void end();

  template <class Stored, class List>
  void section(std::string_view name, const List& list) {
    begin(name, std::ssize(list) * Offset{sizeof(Stored)});
    put<Stored>(std::span<const typename List::value_type>(list.data(), list.size()));
    end();
  }
  /// Hands the sink what is left.
  void flush();

 private:
  void put_bytes(std::span<const std::byte> bytes);

  const ByteSink& sink_;
  std::vector<std::byte> buffer_;
  std::uint32_t checksum_ = 0;
};

/// Reads a range of a source piece by piece, and keeps its checksum.
class RangeReader {
 public:
  RangeReader(const Source& source, Offset begin, Offset end) : source_(source), next_(begin), end_(end) {}

  void read(std::span<std::byte> to);
  /// Once all of the range has been read.
  std::uint32_t checksum() const { return checksum_; }

 private:
  const Source& source_;
  Offset next_;
  Offset end_;
  std::vector<std::byte> buffer_;
  std::span<const std::byte> unread_;
  std::uint32_t checksum_ = 0;
};

/// Takes the sections in their order. Every fault is a `Failure::bad_input`.
class SectionReader {
 public:
  /// Checks the signature and the version. Keeps a reference to `source`.
  explicit SectionReader(const Source& source);

  /// Goes to the next section, which must have this name and lie within the source. Returns its length in bytes.
  Offset enter(std::string_view name);
  /// Calls `read(k, reader)` for the pieces of the present section from `cuts[k]` to `cuts[k + 1]`, side by side if
  /// there is a runtime. Then it tests the checksum.
  void read_pieces(runtime::Runtime* rt, std::span<const Offset> cuts,
                   const std::function<void(Offset, RangeReader&)>& read);
  /// The whole next section, which must have `size` numbers unless that is `none`.
  template <class Number>
  Array<Number> numbers(runtime::Runtime* rt, std::string_view name, Offset size) {
    const Offset bytes = enter(name);
    require(bytes % sizeof(Number) == 0 && (size == none || bytes / Offset{sizeof(Number)} == size),
            "has a wrong length");
    Array<Number> list(bytes / sizeof(Number));
    read_all(rt, std::as_writable_bytes(std::span(list)));
    return list;
  }
  /// Requires that nothing follows.
  void finish() const;

  /// Unless `holds`, throws an error which says that the present section has this fault.
  void require(bool holds, const char* fault) const;
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  void read_all(runtime::Runtime* rt, std::span<std::byte> to);

  const Source& source_;
  std::string name_;
  Offset begin_ = 0;  ///< Of the present section's contents.
  Offset next_ = 0;   ///< Of the next section.
  std::uint32_t head_checksum_ = 0;
};

}  // namespace sluice::stored
