#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "compute/estimate.h"
#include "test/trace/skims.h"
#include "trace/native/writer.h"

namespace ti::native {
namespace {

// Steps of the same few calls, with all that makes one record differ from the last time now and then.
void record_steps(const std::string& path, Rank rank, uint32_t flags, std::mt19937& random) {
  auto rarely = [&] { return random() % 40 == 0; };
  Header header{
      .version = version, .flags = flags, .rank = rank, .ranks = 2, .node_cores = 1, .node_ranks = 2};
  std::ranges::copy(magic, header.magic);
  Writer writer;
  ASSERT_EQ(writer.open(open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC, 0600), header), 0);
  std::array members = {0, 1};
  int64_t world = writer.define_communicator(0, members, 2);
  int64_t file = writer.define_label("app.c");
  auto shape = [&, line = uint64_t{0}](Kind kind, int64_t parts, int64_t shape_flags) mutable {
    int64_t site = writer.define_site({.call = file, .file = file, .line = ++line});
    return Shape{.kind = static_cast<int64_t>(kind),
                 .site = site,
                 .parts = parts,
                 .comm = world,
                 .send = {1 - rank, 0, kind == Kind::poll ? 0 : 8},
                 .recv = {1 - rank, 0, 8},
                 .received_bytes = kind == Kind::recv ? 1 : 0,
                 .flags = shape_flags};
  };
  std::array shapes = {shape(Kind::recv, part::request | part::match, flag::nonblocking | flag::any_source),
                       shape(Kind::send, part::request, flag::nonblocking),
                       shape(Kind::sendrecv, part::request | part::second_request, flag::nonblocking),
                       shape(Kind::poll, part::tally, 0),
                       shape(Kind::wait, part::request_list, flag::timing_dependent),
                       shape(Kind::collective, 0, 0)};
  std::array<Layout, shapes.size()> layouts;
  for (int step = 0; step < 700; ++step) {
    for (size_t slot = 0; slot < shapes.size(); ++slot) {
      if (step == 0 || rarely()) {
        shapes[slot].send.tag = step % 3;
        layouts[slot] = writer.define_shape(static_cast<int>(slot), shapes[slot]);
      }
      for (int sleeps = step == 300 ? 150 : int{rarely()}; sleeps > 0; --sleeps)
        writer.write_sleep(1'000'000);
      Compute before{random() % 4 == 0 ? 0 : random() % (rarely() ? 1U << 30 : 200)};
      if (slot % 2 == 1) before = {before.time, rarely() ? random() : 100, rarely() ? before.time / 2 : 0};
      std::vector<int64_t> requests;
      if (shapes[slot].parts == part::request_list) requests.assign(rarely() ? 1500 : 3, rarely() ? 200 : 1);
      Record record = writer.write_call(layouts[slot], rarely() ? 1 << random() % 5 : 0, before,
                                        {rarely() ? 300 : static_cast<int32_t>(slot), 9, requests});
      if (slot == 0) writer.set_received(record, {rarely() ? 4U : 8U, 1 - rank, rarely() ? 1 : 0});
      if (shapes[slot].parts == part::tally) writer.set_tally(record, rarely() ? 7 : 2);
    }
  }
  writer.close();
}

TEST(Skim, GivesWhatReadingDoes) {
  std::string folder = std::filesystem::temp_directory_path() / "skim-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  std::mt19937 random(1);
  for (uint32_t flags : {0U, file_flag::complete, file_flag::threaded | file_flag::other_threads}) {
    for (Rank rank : {0, 1})
      record_steps(folder + "/rank-" + std::to_string(rank) + ".ti", rank, flags, random);
    for (uint64_t singly : {0, 1, 700}) {
      EXPECT_TRUE(skims_as_it_reads(*open_trace(folder), singly)) << flags << " " << singly;
      EXPECT_TRUE(skims_as_it_reads(*estimate_compute(open_trace(folder)), singly)) << flags << " " << singly;
    }
  }
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace ti::native
