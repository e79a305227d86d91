// What the program knows of its build, its process and its machine.
#pragma once

#include <cstdint>
#include <string>

namespace sluice::cli {

std::string version_text();

std::string host_name();

/// The most memory that the process has had resident.
std::int64_t peak_resident_bytes();
/// What it has resident now; 0 if the system does not say.
std::int64_t resident_bytes();

bool exists(const std::string& path);
/// 0 unless it is a regular file.
std::int64_t file_size(const std::string& path);

}  // namespace sluice::cli
