#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "sluice/io/matrix.hpp"

namespace sluice::io {

class WriteError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A file that appears whole or not at all: it is written under a temporary name, and `commit` renames it.
/// A name that ends in ".gz" is compressed. Standard output ("-"), devices and pipes are written directly.
class OutputFile {
 public:
  /// Throws if the path cannot be written.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Removes what was not committed.
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

  /// What to remove if the process is interrupted. Empty if there is nothing.
  const std::string& temporary_path() const { return temporary_; }

 private:
  class Compressor;

  void open_temporary();
  void write_raw(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;  ///< The path with its symbolic links followed.
  std::string temporary_;
  int descriptor_ = -1;
  std::unique_ptr<Compressor> compressor_;
};

/// Writes Matrix Market coordinate or array text that reads back to the same bits.
void write_matrix(OutputFile& file, const Triplets& matrix, std::string_view comment = {});
void write_matrix(OutputFile& file, const Dense& matrix, std::string_view comment = {});

}  // namespace sluice::io
