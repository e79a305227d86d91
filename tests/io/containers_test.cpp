#include <archive.h>
#include <archive_entry.h>

#include "reading.hpp"

namespace sluice::io {
namespace {

using Members = std::vector<std::pair<std::string, std::string>>;

std::string pack(const char* format, const char* filter, const Members& members) {
  std::string bytes(1 << 16, '\0');
  std::size_t size = 0;
  archive* const packer = archive_write_new();
  archive_write_set_format_by_name(packer, format);
  if (filter != nullptr) archive_write_add_filter_by_name(packer, filter);
  archive_write_set_bytes_in_last_block(packer, 1);
  archive_write_open_memory(packer, bytes.data(), bytes.size(), &size);
  for (const auto& [path, text] : members) {
    archive_entry* const entry = archive_entry_new();
    archive_entry_set_pathname(entry, path.c_str());
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, std::ssize(text));
    archive_write_header(packer, entry);
    archive_write_data(packer, text.data(), text.size());
    archive_entry_free(entry);
  }
  archive_write_free(packer);
  return bytes.substr(0, size);
}

std::string compressed(const char* filter, const std::string& text) { return pack("raw", filter, {{"data", text}}); }
std::string scalar(const std::string& value) { return market("array real general\n1 1\n" + value + "\n"); }

TEST(Containers, AreKnownByContent) {
  for (const char* filter : {"gzip", "bzip2", "xz", "zstd"}) {
    EXPECT_EQ(rows_in(compressed(filter, scalar("5"))), Rows{{5}}) << filter;
    EXPECT_EQ(rows_in(compressed("gzip", compressed(filter, scalar("5")))), Rows{{5}}) << filter;
    EXPECT_EQ(rows_in(compressed(filter, market("array real general\n1 1\n")) + compressed(filter, "5\n")), Rows{{5}});
    EXPECT_EQ(rows_in(pack("ustar", filter, {{"m/m.mtx", scalar("5")}})), Rows{{5}}) << filter;
  }
  EXPECT_EQ(rows_in(pack("zip", nullptr, {{"m.mtx", scalar("5")}})), Rows{{5}});
}

TEST(Containers, AreRefusedWhereverTheyAreCut) {
  for (const char* filter : {"gzip", "bzip2", "xz", "zstd"}) {
    for (const std::string& whole :
         {compressed(filter, scalar("1234")), pack("ustar", filter, {{"m.mm", scalar("5")}})}) {
      for (std::size_t size = 12; size < whole.size(); ++size) {
        EXPECT_THAT(refusal(whole.substr(0, size)), HasSubstr("truncated")) << filter << " cut to " << size;
      }
    }
  }
}

TEST(Containers, HaveTheirChecksumsCompared) {
  std::string bytes = pack("ustar", "gzip", {{"m.mtx", scalar("5")}});
  bytes[bytes.size() - 6] ^= 1;
  EXPECT_THAT(refusal(bytes), says("A", "damaged"));
}

TEST(Containers, YieldTheMatrixAndItsRightHandSideInAnyOrder) {
  Members members = {{"m/._m.mtx", "metadata"},
                     {"m/m.mtx", scalar("5")},
                     {"m/m_b.mtx", scalar("7")},
                     {"m/m_x.mtx", "not even a matrix"},
                     {"m/notes.txt", "text"}};
  do {
    const MatrixFile file = parse_matrix(pack("ustar", nullptr, members), "A");
    ASSERT_EQ(rows_of(file), Rows{{5}});
    ASSERT_EQ(rows_of(file.right_hand_sides.value()), Rows{{7}});
    ASSERT_EQ(file.right_hand_sides.value().name, "A(m/m_b.mtx)");
  } while (std::next_permutation(members.begin(), members.end()));
}

TEST(Containers, YieldRightHandSidesUnderOtherSpellings) {
  for (const std::string name : {"A_B.MTX", "a_rhs.mtx", "a_b.txt", "a_rhs1.mtx.gz", "a-b.dat", "a.rhs", "a.b.mtx",
                                 "b.txt", "rhs.mtx", "other/RHS", "b_a.mtx"}) {
    for (const std::string& text : {scalar("7"), std::string("7\n"), std::string("1\n7\n")}) {
      Members members = {{"a.mtx", scalar("5")}, {name, text}};
      for (int order = 0; order < 2; ++order, std::swap(members[0], members[1])) {
        const MatrixFile file = parse_matrix(pack("ustar", nullptr, members), "A");
        ASSERT_EQ(rows_of(file), Rows{{5}}) << name;
        ASSERT_EQ(rows_of(to_vectors(file.right_hand_sides.value(), {1})), Rows{{7}}) << name;
      }
    }
  }
}

TEST(Containers, TellWhatTheyDidNotTakeForARightHandSide) {
  const auto beside_matrix = [](Members members) {
    members.emplace_back("a.mtx", scalar("5"));
    return parse_matrix(pack("ustar", nullptr, members), "A");
  };
  EXPECT_THAT(beside_matrix({{"a_load.mtx", scalar("7")}, {"f.txt", "7"}, {".DS_Store", "?"}}).passed_over,
              ElementsAre("a_load.mtx", "f.txt"));
  EXPECT_THAT(
      beside_matrix({{"a_rhs1.mtx", scalar("7")}, {"a_rhs2.mtx", scalar("8")}}).right_hand_side_fault.value().what(),
      says("A", "several right-hand sides"));
  EXPECT_THAT(beside_matrix({{"a_b.txt", "seven"}}).right_hand_side_fault.value().what(),
              says("A(a_b.txt):1", "not a number"));
  EXPECT_EQ(rows_of(beside_matrix({{"a_b.mtx", scalar("7")}, {"b.txt", "8"}}).right_hand_sides.value()), Rows{{7}});
}

TEST(Containers, AreRefusedUnlessTheyHoldOneGoodMatrix) {
  EXPECT_THAT(refusal(pack("ustar", "gzip", {{"notes.txt", "text"}})), says("A", "no matrix"));
  EXPECT_THAT(refusal(pack("ustar", "gzip", {{"a.mtx", scalar("1")}, {"b.mtx", scalar("2")}})), says("A", "several"));
  EXPECT_THAT(refusal(pack("ustar", "gzip", {{"m/m.mtx", scalar("x")}})), says("A(m/m.mtx):3", "not a number"));
}

}  // namespace
}  // namespace sluice::io
