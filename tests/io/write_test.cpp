#include "sluice/io/write.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <random>

#include "reading.hpp"

namespace sluice::io {
namespace {

class Write : public testing::Test {
 protected:
  Write() { folder_ = mkdtemp(folder_.data()); }
  ~Write() override { std::filesystem::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  auto files() const { return std::distance(std::filesystem::directory_iterator(folder_), {}); }

  template <class Matrix>
  std::string save(const std::string& name, const Matrix& matrix) const {
    OutputFile file(path(name));
    write_matrix(file, matrix, "a comment\nof two lines");
    file.commit();
    return path(name);
  }

 private:
  std::string folder_ = testing::TempDir() + "sluice-XXXXXX";
};

/// Any finite double, with the awkward ones more often than by chance.
double any_double(std::mt19937_64& random) {
  using Limits = std::numeric_limits<double>;
  constexpr std::array awkward = {0.0, -0.0, 1.0, Limits::max(), Limits::min(), Limits::denorm_min()};
  const double value = std::bit_cast<double>(random());
  return std::isfinite(value) && random() % 8 != 0 ? value : awkward[random() % awkward.size()];
}

std::vector<std::uint64_t> bits_of(const Values& matrix) {
  std::vector<std::uint64_t> bits;
  for (const double value : matrix.values) bits.push_back(std::bit_cast<std::uint64_t>(value));
  return bits;
}

TEST_F(Write, ReadsBackToTheSameBits) {
  for (int seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const std::string name = seed % 4 < 2 ? "A.mtx" : "A.mtx.gz";
    Triplets matrix;
    matrix.rows = 2 + random() % (seed < 4 ? 10'000 : 30);
    matrix.cols = 1 + random() % 4;
    matrix.complex = seed % 2 == 1;
    for (Index k = 0; k < matrix.rows * matrix.cols; ++k) {
      const Index i = random() % matrix.rows, j = random() % matrix.cols;
      matrix.add(i, j, {any_double(random), any_double(random)});
    }
    const Triplets sparse = read_matrix(save(name, matrix)).matrix;
    ASSERT_EQ(sparse.row, matrix.row);
    ASSERT_EQ(sparse.col, matrix.col);
    ASSERT_EQ(bits_of(sparse), bits_of(matrix));
    ASSERT_EQ(bits_of(read_vectors(save(name, Dense{Values(matrix)}), {matrix.rows})), bits_of(matrix));
  }
}

TEST_F(Write, LeavesTheOldFileUntilItCommits) {
  std::ofstream(path("x")) << "old";
  OutputFile(path("x")).write("abandoned");
  EXPECT_EQ(bytes_of(path("x")), "old");
  OutputFile file(path("x"));
  file.write("new");
  EXPECT_EQ(bytes_of(path("x")), "old");
  file.commit();
  EXPECT_EQ(bytes_of(path("x")), "new");
  EXPECT_EQ(files(), 1);
}

TEST_F(Write, GoesThroughALinkAndKeepsPermissions) {
  constexpr auto private_file = std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  std::ofstream(path("x")) << "old";
  std::filesystem::permissions(path("x"), private_file);
  std::filesystem::create_symlink("x", path("link"));
  save("link", Dense());
  EXPECT_TRUE(std::filesystem::is_symlink(path("link")));
  EXPECT_THAT(bytes_of(path("x")), StartsWith("%%MatrixMarket"));
  EXPECT_EQ(std::filesystem::status(path("x")).permissions(), private_file);
}

TEST_F(Write, FailsWithTheCause) {
  using testing::ThrowsMessage;
  EXPECT_THAT([&] { OutputFile(path("none/x")); }, ThrowsMessage<WriteError>(HasSubstr("No such file")));
  EXPECT_THAT([&] { OutputFile(path("")); }, ThrowsMessage<WriteError>(HasSubstr("Is a directory")));
  EXPECT_THAT([] { OutputFile("/dev/full").write("x"); }, ThrowsMessage<WriteError>(HasSubstr("No space")));
}

}  // namespace
}  // namespace sluice::io
