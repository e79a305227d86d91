#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <utility>

#include "sluice/io/write.hpp"

namespace sluice::io {
namespace {

/// With its final '/'; empty for a bare name.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

/// Also if the last link leads to a file that does not exist yet.
std::string follow_links(std::string path) {
  constexpr int most_links = 40;
  std::array<char, PATH_MAX> link;
  for (int followed = 0; followed < most_links; ++followed) {
    const ssize_t size = readlink(path.c_str(), link.data(), link.size());
    if (size <= 0) break;
    path = (link[0] == '/' ? "" : folder_of(path)) + std::string(link.data(), size);
  }
  return path;
}

/// Standard output or standard error, if that is what the file is open as, or else -1.
int standard_stream_of(const struct stat& file) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat open = {};
    if (fstat(stream, &open) == 0 && open.st_dev == file.st_dev && open.st_ino == file.st_ino) return stream;
  }
  return -1;
}

}  // namespace

class OutputFile::Compressor {
 public:
  Compressor() {
    constexpr int gzip_window = 16 + MAX_WBITS, memory_level = 8;
    if (deflateInit2(&state_, Z_BEST_SPEED, Z_DEFLATED, gzip_window, memory_level, Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  ~Compressor() { deflateEnd(&state_); }

  void write(std::string_view bytes, bool last, OutputFile& file) {
    std::array<char, 1 << 16> packed;
    do {
      const std::string_view part = bytes.substr(0, packed.size());
      state_.next_in = reinterpret_cast<const Bytef*>(part.data());
      state_.avail_in = part.size();
      state_.next_out = reinterpret_cast<Bytef*>(packed.data());
      state_.avail_out = packed.size();
      deflate(&state_, last ? Z_FINISH : Z_NO_FLUSH);
      bytes.remove_prefix(part.size() - state_.avail_in);
      file.write_raw({packed.data(), packed.size() - state_.avail_out});
    } while (!bytes.empty() || state_.avail_out == 0);
  }

 private:
  z_stream state_ = {};
};

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (path_.ends_with(".gz")) compressor_ = std::make_unique<Compressor>();
  struct stat status = {};
  const bool exists = path_ != "-" && stat(path_.c_str(), &status) == 0;
  if (path_ != "-" && !exists && (errno != ENOENT || path_.empty())) fail();
  if (path_ == "-" || (exists && standard_stream_of(status) >= 0)) {
    descriptor_ = dup(path_ == "-" ? STDOUT_FILENO : standard_stream_of(status));
  } else if (exists && !S_ISREG(status.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (!exists || access(path_.c_str(), W_OK) == 0) {
    open_temporary();
    if (exists) fchmod(descriptor_, status.st_mode & 0777);
  }
  if (descriptor_ < 0) fail();
}

void OutputFile::open_temporary() {
  target_ = follow_links(path_);
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    temporary_ = fmt::format("{}.sluice-{}-{}.part", folder_of(target_), getpid(), attempt);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno != EEXIST) fail();
  }
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (compressor_) return compressor_->write(bytes, false, *this);
  write_raw(bytes);
}

void OutputFile::write_raw(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = ::write(descriptor_, bytes.data(), bytes.size());
    if (size < 0 && errno != EINTR) fail();
    if (size > 0) bytes.remove_prefix(size);
  }
}

void OutputFile::commit() {
  if (compressor_) compressor_->write({}, true, *this);
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  if (!temporary_.empty() && rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void OutputFile::fail() const {
  const char* const cause = std::strerror(errno);
  throw WriteError(fmt::format("{}: cannot write it: {}", path_ == "-" ? "standard output" : path_, cause));
}

}  // namespace sluice::io
