#include "stored/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>

#include "sluice/error.hpp"

namespace sluice::stored {
namespace {

struct Descriptor {
  int number = -1;

  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
};

/// Removes its file, unless the name has been cleared.
struct Temporary {
  std::string path;

  ~Temporary() {
    if (!path.empty()) unlink(path.c_str());
  }
};

std::string last_cause() { return std::generic_category().message(errno); }

}  // namespace

Source file_source(const std::string& path) {
  const auto unreadable = [path](const std::string& cause) {
    return Error(Failure::bad_input, fmt::format("{}: cannot read it: {}", path, cause));
  };
  const auto file = std::make_shared<Descriptor>();
  file->number = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);  // a pipe would wait for its writer
  struct stat status = {};
  if (file->number < 0 || fstat(file->number, &status) != 0) throw unreadable(last_cause());
  if (!S_ISREG(status.st_mode)) throw unreadable("stored factors must be a regular file");
  return {path, status.st_size, [file, unreadable](std::int64_t offset, std::span<std::byte> bytes) {
            while (!bytes.empty()) {
              const ssize_t size = pread(file->number, bytes.data(), bytes.size(), offset);
              if (size < 0 && errno == EINTR) continue;
              if (size <= 0) throw unreadable(size < 0 ? last_cause() : "it has become shorter");
              bytes = bytes.subspan(size);
              offset += size;
            }
          }};
}

Source memory_source(std::span<const std::byte> bytes) {
  return {"the data", std::ssize(bytes), [bytes](std::int64_t offset, std::span<std::byte> to) {
            std::ranges::copy(bytes.subspan(offset, to.size()), to.begin());
          }};
}

/// A device or a pipe is written directly, and a symbolic link is followed.
void write_file(const std::string& path, const std::function<void(const ByteSink&)>& fill) {
  const auto require = [&](bool done) {
    if (!done) throw Error(Failure::write, fmt::format("{}: cannot write it: {}", path, last_cause()));
  };
  struct stat status = {};
  const bool exists = stat(path.c_str(), &status) == 0;
  require(exists ? access(path.c_str(), W_OK) == 0 : errno == ENOENT && !path.empty());
  std::error_code ignored;
  const std::filesystem::path target = exists ? std::filesystem::canonical(path, ignored) : std::filesystem::path(path);
  Descriptor file;
  Temporary temporary;
  if (exists && !S_ISREG(status.st_mode)) {
    require((file.number = open(path.c_str(), O_WRONLY | O_CLOEXEC)) >= 0);
  }
  for (int attempt = 0; file.number < 0; ++attempt) {
    const std::string name = target.parent_path() / fmt::format(".sluice-{}-{}.part", getpid(), attempt);
    file.number = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    require(file.number >= 0 || errno == EEXIST);
    if (file.number >= 0) temporary.path = name;
    if (file.number >= 0 && exists) fchmod(file.number, status.st_mode & 0777);
  }
  fill([&](std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const ssize_t size = write(file.number, bytes.data(), bytes.size());
      require(size >= 0 || errno == EINTR);
      bytes = bytes.subspan(std::max<ssize_t>(size, 0));
    }
  });
  require(close(std::exchange(file.number, -1)) == 0);
  require(temporary.path.empty() || rename(temporary.path.c_str(), target.c_str()) == 0);
  temporary.path.clear();
}

}  // namespace sluice::stored
