#pragma once

#include <cstddef>

namespace sluice {

/// While one of these exists, large arrays are cut from slabs of huge pages, and the pages of a dead array serve the
/// next. An analysis makes many short-lived arrays, and would otherwise spend a third of its time on page faults. When
/// the last of these ends, the free pages go back to the system. Arrays may outlive it.
class ArrayRecycling {
 public:
  ArrayRecycling();
  ArrayRecycling(const ArrayRecycling&) = delete;
  ArrayRecycling& operator=(const ArrayRecycling&) = delete;
  ~ArrayRecycling();

  /// Takes the page faults of the first arrays, up to this many bytes. For a thread that would be idle.
  void touch_ahead(std::size_t bytes) const;
};

}  // namespace sluice
