// Quantities and names as people write and read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::cli {

/// These three throw `UsageError`.
int parse_count(std::string_view word, int least, int most);
double parse_fraction(std::string_view word);
/// A number with a unit. K, M, G and T are powers of 1024, with or without "iB" or "B".
std::int64_t parse_bytes(std::string_view word);

std::string grouped(std::int64_t number);                         ///< "1,234,567"
std::string counted(std::int64_t number, std::string_view noun);  ///< "1 step", "2 steps"
std::string duration(double seconds);                             ///< "12.3 ms"
std::string memory(double bytes);                                 ///< "1.5 GiB"
std::string flops(double count);                                  ///< "140 Gflop"

/// `text` with control characters and bytes that are not UTF-8 spelled as \xNN.
std::string printable(std::string_view text);

/// The candidate that `word` is most likely a slip for, or else an empty string.
std::string closest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace sluice::cli
