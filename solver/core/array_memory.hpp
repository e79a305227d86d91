#pragma once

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
};

}  // namespace sluice
