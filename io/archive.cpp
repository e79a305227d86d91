#include "archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include "sluice/io/read.hpp"

namespace sluice::io {

using namespace std::string_view_literals;

bool is_compressed(std::string_view head) {
  const bool bzip2 = head.starts_with("BZh") && head.size() >= 10 &&
                     (head.substr(4, 6) == "1AY&SY" || head.substr(4, 6) == "\x17rE8P\x90");
  const bool zstd = head.starts_with("\x28\xB5\x2F\xFD") || head.starts_with("\x50\x2A\x4D\x18");
  return bzip2 || zstd || head.starts_with("\xFD\x37zXZ\0"sv);
}

bool is_archive(std::string_view head) {
  constexpr std::size_t tar_mark = 257;
  const std::string_view mark = head.size() > tar_mark ? head.substr(tar_mark) : ""sv;
  return head.starts_with("PK\x03\x04") || mark.starts_with("ustar\0"sv) || mark.starts_with("ustar  \0"sv);
}

Stream decompress(Stream packed) {
  const auto archive = std::make_shared<Archive>(std::move(packed), true);
  const bool has_data = archive->next().has_value();
  return {archive->name(), [=](char* buffer, std::size_t room) { return has_data ? archive->read(buffer, room) : 0; }};
}

Archive::Archive(Stream packed, bool single)
    : packed_(std::move(packed)), handle_(archive_read_new(), archive_read_free) {
  if (!handle_) throw std::bad_alloc();
  if (single) {
    archive_read_support_filter_bzip2(handle_.get());
    archive_read_support_filter_xz(handle_.get());
    archive_read_support_filter_zstd(handle_.get());
    archive_read_support_format_raw(handle_.get());
    archive_read_support_format_empty(handle_.get());
  } else {
    archive_read_support_format_tar(handle_.get());
    archive_read_support_format_zip_streamable(handle_.get());
  }
  const auto callback = [](archive*, void* self, const void** block) -> la_ssize_t {
    return static_cast<Archive*>(self)->feed(block);
  };
  if (archive_read_open(handle_.get(), this, nullptr, callback, nullptr) != ARCHIVE_OK) fail();
  if (single && archive_filter_code(handle_.get(), 0) == ARCHIVE_FILTER_NONE) fail();  // Too short to be recognized.
}

std::ptrdiff_t Archive::feed(const void** block) noexcept {
  try {
    *block = block_.data();
    return static_cast<std::ptrdiff_t>(packed_.read(block_.data(), block_.size()));
  } catch (...) {
    feed_failure_ = std::current_exception();
    return ARCHIVE_FATAL;
  }
}

std::optional<std::string> Archive::next() {
  while (true) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(handle_.get(), &entry);
    if (feed_failure_ || (status != ARCHIVE_OK && status != ARCHIVE_WARN && status != ARCHIVE_EOF)) fail();
    if (status == ARCHIVE_EOF) break;
    // A zip may spell a name in UTF-8, which libarchive does not convert in the C locale.
    const char* const path = archive_entry_pathname(entry);
    if (archive_entry_filetype(entry) == AE_IFREG) return path != nullptr ? path : "unnamed.mtx";
  }
  packed_.drain();
  return std::nullopt;
}

std::size_t Archive::read(char* buffer, std::size_t room) {
  const la_ssize_t size = archive_read_data(handle_.get(), buffer, room);
  if (size < 0 || feed_failure_) fail();
  return size;
}

void Archive::fail() const {
  if (feed_failure_) std::rethrow_exception(feed_failure_);
  const char* const detail = archive_error_string(handle_.get());
  throw ReadError(name(), fmt::format("the archive is truncated or damaged ({}); download or copy the file again",
                                      detail != nullptr ? detail : "it ends early"));
}

}  // namespace sluice::io
