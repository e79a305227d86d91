#include "stream.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "sluice/io/read.hpp"

namespace sluice::io {
namespace {

constexpr std::size_t read_ahead = 1 << 16;

struct Descriptor {
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number); }

  int number;
};

}  // namespace

Stream Stream::open(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  const int opened = path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (opened < 0) throw ReadError(name, std::string("cannot open it: ") + std::strerror(errno));
  const auto file = std::make_shared<Descriptor>(opened);
  struct stat status = {};
  fstat(opened, &status);
  if (S_ISDIR(status.st_mode)) throw ReadError(name, "this is a folder; name the matrix file in it");
  const auto source = [file, name](char* buffer, std::size_t room) {
    while (true) {
      const ssize_t size = ::read(file->number, buffer, room);
      if (size >= 0) return static_cast<std::size_t>(size);
      if (errno != EINTR) throw ReadError(name, std::string("cannot read it: ") + std::strerror(errno));
    }
  };
  return {name, source, S_ISREG(status.st_mode) ? status.st_size : 0};
}

Stream Stream::over(std::string_view bytes, std::string name) {
  const auto source = [bytes](char* buffer, std::size_t room) mutable {
    const std::size_t size = bytes.copy(buffer, room);
    bytes.remove_prefix(size);
    return size;
  };
  return {std::move(name), source, static_cast<std::int64_t>(bytes.size())};
}

std::size_t Stream::pull(char* buffer, std::size_t room) {
  const std::size_t size = ended_ ? 0 : source_(buffer, room);
  ended_ = size == 0;
  return size;
}

std::string_view Stream::peek(std::size_t size) {
  if (ahead_.size() - position_ < size && !ended_) {
    ahead_.erase(0, position_);
    position_ = 0;
    std::size_t held = ahead_.size();
    ahead_.resize(size + read_ahead);
    while (held < size && !ended_) held += pull(ahead_.data() + held, ahead_.size() - held);
    ahead_.resize(held);
  }
  return std::string_view(ahead_).substr(position_, size);
}

std::size_t Stream::read(char* buffer, std::size_t size) {
  std::size_t taken = ahead_.copy(buffer, size, position_);
  position_ += taken;
  while (taken < size && !ended_) taken += pull(buffer + taken, size - taken);
  return taken;
}

void Stream::drain() {
  while (!peek(read_ahead).empty()) skip(peek(read_ahead).size());
}

}  // namespace sluice::io
