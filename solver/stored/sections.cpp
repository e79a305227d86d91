#include "stored/sections.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <bit>

#include "sluice/error.hpp"
#include "sluice/runtime/parallel.hpp"

namespace sluice::stored {
namespace {

static_assert(std::endian::native == std::endian::little, "the stored numbers are little-endian");

/// Eight letters, padded with zeros, and a number: the signature and the version, or a section's name and length.
struct Head {
  std::array<char, 8> word{};
  std::int64_t number = 0;

  Head() = default;
  Head(std::string_view letters, std::int64_t value) : number(value) { letters.copy(word.data(), word.size()); }
};

constexpr std::string_view signature = "\x89SLUICE\n";
constexpr std::int64_t version = 1;
constexpr Offset head_bytes = sizeof(Head);
constexpr Offset checksum_bytes = sizeof(std::uint32_t);
/// What is read or written at a time. It stays in the cache between the copy and the checksum.
constexpr Offset buffer_bytes = 1 << 18;

std::uint32_t checksum_after(std::uint32_t before, std::span<const std::byte> bytes) {
  return bytes.empty() ? before : crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

template <class Value>
Value value_at(const Source& source, Offset offset) {
  Value value{};
  source.read(offset, std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

}  // namespace

SectionWriter::SectionWriter(const ByteSink& sink) : sink_(sink) {
  const Head head(signature, version);
  put_bytes(std::as_bytes(std::span(&head, 1)));
}

void SectionWriter::begin(std::string_view name, Offset bytes) {
  checksum_ = 0;
  const Head head(name, bytes);
  put_bytes(std::as_bytes(std::span(&head, 1)));
}

void SectionWriter::end() {
  const std::uint32_t checksum = checksum_;
  put_bytes(std::as_bytes(std::span(&checksum, 1)));
}

void SectionWriter::put_bytes(std::span<const std::byte> bytes) {
  checksum_ = checksum_after(checksum_, bytes);
  append(buffer_, bytes);
  if (std::ssize(buffer_) >= buffer_bytes) flush();
}

void SectionWriter::flush() {
  runtime::checkpoint();
  sink_(buffer_);
  buffer_.clear();
}

void RangeReader::read(std::span<std::byte> to) {
  while (!to.empty()) {
    if (unread_.empty()) {
      if (next_ == end_) throw std::logic_error("a read goes past its range");
      runtime::checkpoint();
      buffer_.resize(std::min(buffer_bytes, end_ - next_));
      source_.read(std::exchange(next_, next_ + std::ssize(buffer_)), buffer_);
      checksum_ = checksum_after(checksum_, buffer_);
      unread_ = buffer_;
    }
    const std::size_t size = std::min(to.size(), unread_.size());
    std::copy_n(unread_.begin(), size, to.begin());
    unread_ = unread_.subspan(size);
    to = to.subspan(size);
  }
}

SectionReader::SectionReader(const Source& source) : source_(source), next_(head_bytes) {
  const Head head = source.size < head_bytes ? Head() : value_at<Head>(source, 0);
  if (head.word != Head(signature, 0).word) refuse("it does not begin as stored factors do");
  if (head.number != version) {
    refuse(fmt::format("it has version {} of the format, and this release reads version {}", head.number, version));
  }
}

Offset SectionReader::enter(std::string_view name) {
  name_ = name;
  const Offset room = source_.size - next_ - head_bytes - checksum_bytes;
  require(room >= 0, "is cut off");
  const auto head = value_at<Head>(source_, next_);
  require(head.word == Head(name, 0).word, "is missing");
  require(head.number >= 0 && head.number <= room, "is cut off");
  head_checksum_ = checksum_after(0, std::as_bytes(std::span(&head, 1)));
  begin_ = next_ + head_bytes;
  next_ = begin_ + head.number + checksum_bytes;
  return head.number;
}

void SectionReader::read_pieces(runtime::Runtime* rt, std::span<const Offset> cuts,
                                const std::function<void(Offset, RangeReader&)>& read) {
  require(begin_ + cuts.back() + checksum_bytes == next_, "has a wrong length");
  std::vector<std::uint32_t> checksums(cuts.size() - 1);
  const auto read_piece = [&](Offset k) {
    RangeReader reader(source_, begin_ + cuts[k], begin_ + cuts[k + 1]);
    read(k, reader);
    checksums[k] = reader.checksum();
  };
  if (rt != nullptr) runtime::parallel_for(*rt, std::ssize(checksums), read_piece);
  uLong whole = head_checksum_;
  for (Offset k = 0; k < std::ssize(checksums); ++k) {
    if (rt == nullptr) read_piece(k);
    whole = crc32_combine(whole, checksums[k], cuts[k + 1] - cuts[k]);
  }
  require(whole == value_at<std::uint32_t>(source_, next_ - checksum_bytes), "fails its checksum");
}

void SectionReader::read_all(runtime::Runtime* rt, std::span<std::byte> to) {
  std::vector<Offset> cuts = {0};
  while (cuts.back() < std::ssize(to)) cuts.push_back(std::min(cuts.back() + 16 * buffer_bytes, std::ssize(to)));
  read_pieces(rt, cuts,
              [&](Offset k, RangeReader& reader) { reader.read(to.subspan(cuts[k], cuts[k + 1] - cuts[k])); });
}

void SectionReader::finish() const { require(next_ == source_.size, "is not the end"); }

void SectionReader::require(bool holds, const char* fault) const {
  if (!holds) refuse(fmt::format("it is damaged: its section '{}' {}", name_, fault));
}

void SectionReader::refuse(const std::string& cause) const {
  throw Error(Failure::bad_input, fmt::format("cannot load factors from {}: {}", source_.name, cause));
}

}  // namespace sluice::stored
