#include "gzip.hpp"

#include <zlib.h>

#include <algorithm>
#include <memory>

#include "sluice/io/read.hpp"

namespace sluice::io {
namespace {

class Inflater {
 public:
  explicit Inflater(Stream packed) : packed_(std::move(packed)) {
    constexpr int gzip_window = 16 + MAX_WBITS;
    if (inflateInit2(&state_, gzip_window) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&state_); }

  std::size_t read(char* buffer, std::size_t room) {
    room = std::min<std::size_t>(room, 1 << 30);
    state_.next_out = reinterpret_cast<Bytef*>(buffer);
    state_.avail_out = room;
    while (state_.avail_out == room && (inside_member_ || start_member())) step();
    return room - state_.avail_out;
  }

 private:
  /// A gzip file is one or more members, and perhaps zeros as padding.
  bool start_member() {
    while (packed_.peek(1) == std::string_view("\0", 1)) packed_.skip(1);
    inflateReset(&state_);
    return inside_member_ = !packed_.peek(1).empty();
  }

  void step() {
    const std::string_view input = packed_.peek(1 << 14);
    state_.next_in = reinterpret_cast<const Bytef*>(input.data());
    state_.avail_in = input.size();
    const int status = inflate(&state_, Z_NO_FLUSH);
    packed_.skip(input.size() - state_.avail_in);
    inside_member_ = status != Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END) return;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    const std::string cause =
        input.empty() ? "truncated" : std::string("damaged (") + (state_.msg ? state_.msg : "") + ")";
    throw ReadError(packed_.name(), "the gzip data is " + cause + "; download or copy the file again");
  }

  Stream packed_;
  z_stream state_ = {};
  bool inside_member_ = false;
};

}  // namespace

Stream gunzip(Stream packed) {
  std::string name = packed.name();
  const auto inflater = std::make_shared<Inflater>(std::move(packed));
  return {std::move(name), [inflater](char* buffer, std::size_t room) { return inflater->read(buffer, room); }};
}

}  // namespace sluice::io
