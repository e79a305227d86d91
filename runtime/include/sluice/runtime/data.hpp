// Data handles, and the ways in which a task may use one.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace sluice::runtime {

namespace detail {
struct Datum;
struct Job;
void retain(Datum* datum) noexcept;
void release(Datum* datum) noexcept;
}  // namespace detail

struct DataOptions {
  bool pinned = false;  ///< the host copy is pinned when a GPU is in use
  int owner = 0;        ///< the rank that the data belongs to
};

/// A counted reference to an array that the runtime keeps coherent across the host and the GPUs. The storage goes
/// back to its pool when the last handle and the last task that names it are gone.
class Handle {
 public:
  Handle() = default;
  /// Takes over one reference.
  explicit Handle(detail::Datum* datum) noexcept : datum_(datum) {}
  Handle(const Handle& other) noexcept : datum_(other.datum_) {
    if (datum_ != nullptr) detail::retain(datum_);
  }
  Handle(Handle&& other) noexcept : datum_(std::exchange(other.datum_, nullptr)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(datum_, other.datum_);
    return *this;
  }
  ~Handle() {
    if (datum_ != nullptr) detail::release(datum_);
  }

  explicit operator bool() const noexcept { return datum_ != nullptr; }
  bool operator==(const Handle&) const = default;

  std::size_t bytes() const noexcept;
  int owner() const noexcept;
  detail::Datum* datum() const noexcept { return datum_; }

 private:
  detail::Datum* datum_ = nullptr;
};

/// A handle that knows its element type. Runtime::create, borrow and adopt make them.
template <class T>
class Data : public Handle {
 public:
  Data() = default;
  explicit Data(Handle handle) noexcept : Handle(std::move(handle)) {}
  template <class U>
  requires(std::is_same_v<const U, T> && !std::is_const_v<U>) Data(Data<U> other)
  noexcept : Handle(std::move(other)) {}

  std::size_t size() const noexcept { return bytes() / sizeof(T); }
};

enum class Mode : unsigned char {
  read = 1,
  write = 2,  ///< the old value is not needed, and is not there
  read_write = 3,
  scratch = 4,  ///< a private, uninitialized block of the handle's size; orders nothing
};

struct Access {
  Handle handle{};
  Mode mode = Mode::read;
};

inline Access read(Handle handle) { return {std::move(handle), Mode::read}; }
inline Access write(Handle handle) { return {std::move(handle), Mode::write}; }
inline Access read_write(Handle handle) { return {std::move(handle), Mode::read_write}; }
inline Access scratch(Handle handle) { return {std::move(handle), Mode::scratch}; }

namespace detail {
struct EndAcquisition {
  void operator()(Job* job) const noexcept;
};
struct Acquisition {
  std::unique_ptr<Job, EndAcquisition> job;
  void* address = nullptr;
};
Acquisition acquire(const Handle& handle, Mode mode);
}  // namespace detail

/// The application's turn at the host copy of some data. Later tasks that conflict with it wait until it is released.
template <class T>
class Acquired {
 public:
  Acquired() = default;
  Acquired(const Data<T>& data, Mode mode) : held_(detail::acquire(data, mode)), size_(data.size()) {}

  T* data() const noexcept { return held_.job ? static_cast<T*>(held_.address) : nullptr; }
  std::size_t size() const noexcept { return held_.job ? size_ : 0; }
  T* begin() const noexcept { return data(); }
  T* end() const noexcept { return data() + size(); }
  T& operator[](std::size_t i) const noexcept { return static_cast<T*>(held_.address)[i]; }
  std::span<T> span() const noexcept { return {data(), size()}; }

  /// Ends the turn before the destructor does.
  void release() noexcept { held_.job.reset(); }

 private:
  detail::Acquisition held_;
  std::size_t size_ = 0;
};

/// Waits for the tasks submitted so far that conflict with `mode`, working meanwhile, and brings the value to the host.
template <class T>
Acquired<T> acquire(const Data<T>& data, Mode mode = Mode::read) {
  return Acquired<T>(data, mode);
}

}  // namespace sluice::runtime
