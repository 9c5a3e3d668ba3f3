#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <zlib.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

#include "support/error.h"
#include "trace/stored.h"
#include "trace/text/writer.h"
#include "trace/trace.h"
#include "trace/validate.h"

namespace ti {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Tests write one line after another with '|' between.
std::string as_lines(std::string text) {
  std::replace(text.begin(), text.end(), '|', '\n');
  return text;
}

struct Reading {
  std::string text;  // As `ti cat` prints it, with no header, and with '|' after each line.
  std::vector<uint64_t> lines;
  std::vector<std::string> warnings;
};

Reading read_path(const std::string& path, const OpenOptions& options = {},
                  Rank ranks_per_reader = max_ranks) {
  std::unique_ptr<Trace> trace = open_trace(path, options);
  Warnings warnings;
  text::Writer writer(trace->info());
  Reading reading;
  Action action;
  for (Rank first = 0, end = 0; first < trace->info().ranks; first = end) {
    end = std::min(first + ranks_per_reader, trace->info().ranks);
    std::unique_ptr<Reader> reader = trace->read(first, end, warnings);
    for (Rank rank = first; rank < end; ++rank) {
      while (reader->next(rank, action)) {
        reading.text += writer.lines(rank, action);
        reading.lines.push_back(action.line);
      }
    }
    EXPECT_EQ(reader->progress(), 1);
  }
  std::replace(reading.text.begin(), reading.text.end(), '\n', '|');
  reading.warnings = warnings.lines();
  return reading;
}

class Text : public testing::Test {
 protected:
  Text() {
    folder_ = (fs::temp_directory_path() / "ti-text-XXXXXX").string();
    EXPECT_NE(mkdtemp(folder_.data()), nullptr);
  }
  ~Text() override { fs::remove_all(folder_); }

  std::string write_bytes(const std::string& name, const std::string& bytes) {
    fs::path path = fs::path(folder_) / name;
    fs::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
  }
  std::string write(const std::string& name, const std::string& text) {
    return write_bytes(name, as_lines(text));
  }
  Reading read(const std::string& text, const std::string& dialect = {}) {
    return read_path(write("t.txt", text), {.dialect = dialect});
  }

  static std::string error_of_path(const std::string& path) {
    try {
      read_path(path);
    } catch (const InputError& error) {
      return error.what();
    }
    return "no error";
  }
  std::string error_of(const std::string& text) { return error_of_path(write("t.txt", text)); }

  std::string folder_;
};

TEST_F(Text, ReadsOptionalFieldsAndSkipsWhatIsNotAnAction) {
  Reading reading = read(
      "# note||0 compute 1e3|0 init|0 bcast 1e2|0 send 1 7 +8 # why|1 init 1|1 reduce 2 3|"
      "1 location my file.c 12|1 compute 1|1 recv 0 7 -1|1 gather 1 1|1 allgatherv 1 1e6 1|1 finalize|0 "
      "finalize");
  EXPECT_EQ(
      reading.text,
      "0 compute 1000|0 init|0 bcast 100 0 6|0 send 1 7 8 6|0 finalize|1 init|1 reduce 2 3 0 0|1 compute 1|"
      "1 recv 0 7 -1 0 call= at=my%20file.c:12|1 gather 1 0 0 0 0|1 allgatherv 1 1000000 1 0 0|1 finalize|");
  EXPECT_THAT(reading.lines, ElementsAre(3, 4, 5, 6, 15, 7, 8, 10, 11, 12, 13, 14));
  EXPECT_THAT(reading.warnings, IsEmpty());
}

TEST_F(Text, TellsTagsFromAnyLineThatShowsThem) {
  EXPECT_THAT(read("0 send 1 8 0|1 recv 0 8").text, HasSubstr("0 send 1 0 8 0|"));
  EXPECT_THAT(read("0 send 1 8 0|1 irecv 0 8 0|1 wait").text, HasSubstr("0 send 1 0 8 0|"));
  EXPECT_THAT(read("0 send 1 8 0|1 recv 0 8 100").text, HasSubstr("0 send 1 8 0 6|"));
  EXPECT_THAT(read("0 send 1 8 0|1 Irecv 0 8 0|1 wait 0 1 8").text, HasSubstr("0 send 1 8 0 6|"));
  EXPECT_THAT(read("# version: 1.0|0 send 1 0 4|1 recv 0 0 4").warnings, IsEmpty());
  EXPECT_THAT(error_of("0 send 1 0 8 0|1 recv 0 8"),
              AllOf(HasSubstr("t.txt:2: too few"), HasSubstr("t.txt:1")));
}

TEST_F(Text, SaysWhichReadingItTookWhereNoLineTells) {
  Reading current = read("0 send 1 8 0|1 recv 0 8 0");
  EXPECT_THAT(current.text, HasSubstr("0 send 1 8 0 6|"));
  EXPECT_THAT(current.warnings, ElementsAre(HasSubstr("--dialect untagged")));
  Reading old = read("p0 send p1 8 0|p1 recv p0 8 0");
  EXPECT_THAT(old.text, HasSubstr("0 send 1 0 8 0|"));
  EXPECT_THAT(old.warnings, ElementsAre(HasSubstr("--dialect current")));
  Reading chosen = read("0 send 1 8 0|1 recv 0 8 0", "untagged");
  EXPECT_EQ(chosen.text, old.text);
  EXPECT_THAT(chosen.warnings, IsEmpty());
  EXPECT_THAT(read("0 compute 1|1 irecv 0 0 9|1 isend 2 0 9|1 wait 1 2 0|2 compute 1").warnings,
              ElementsAre(HasSubstr("--dialect pid-waits")));
}

TEST_F(Text, OldFilesHaveFewTypeCodes) {
  EXPECT_EQ(read("0 send 0 8|0 bcast 4 0 20|0 gather 5 5 0 1").text,
            "0 send 0 0 8 6|0 bcast 4 0 6|0 gather 5 5 0 1 6|");
}

TEST_F(Text, EveryReaderSeesOneDialect) {
  // Rank 1's first wait fits both readings; only rank 0 shows that they are process ids.
  std::string path =
      write("t.txt", "0 isend 1 0 9|0 wait 1 2 0|1 irecv 0 0 9|1 isend 2 0 9|1 wait 1 2 0|2 recv 1 0 9");
  EXPECT_THAT(read_path(path).text, HasSubstr("1 wait 0 1 0|"));
  EXPECT_EQ(read_path(path, {}, 1).text, read_path(path).text);
}

TEST_F(Text, ResolvesAPartialWaitallOnlyWhereSimGridAborts) {
  std::string start = "0 irecv 0 1 9|0 isend 0 1 9|0 irecv 0 2 9|0 waitall 3|0 compute 5|";
  Reading resolved = read(start + "0 wait 0 0 2");
  EXPECT_THAT(resolved.text, HasSubstr("0 waitall keys=0:0:1,0:0:1|"));
  EXPECT_THAT(resolved.warnings, ElementsAre(HasSubstr("t.txt:4: 'waitall' lost")));
  Reading as_simgrid = read(start + "0 isend 0 3 9|0 wait 0 0 2");
  EXPECT_THAT(as_simgrid.text, HasSubstr("0 waitall|"));
  EXPECT_THAT(as_simgrid.warnings,
              ElementsAre(HasSubstr("t.txt:7: a wait or test names no pending request")));
  EXPECT_THAT(read("0 irecv 0 1 9|0 isend 0 1 9|0 waitall 1").warnings,
              ElementsAre(HasSubstr("fewer requests")));
}

TEST_F(Text, TracksManyPendingRequests) {
  std::string text;
  for (int tag = 0; tag < 300; ++tag) text += "0 isend 0 " + std::to_string(tag) + " 9|";
  for (int tag = 0; tag < 300; ++tag) text += "0 wait 0 0 " + std::to_string(tag) + "|";
  EXPECT_THAT(read(text).warnings, IsEmpty());
  EXPECT_THAT(error_of(text + "0 wait 0 0 300"), HasSubstr("t.txt:601: this wait matches nothing"));
}

TEST_F(Text, NumbersNonblockingCollectives) {
  Reading reading = read(
      "0 ibcast 5 0 1|0 ibarrier|0 test -333 -333 -779|0 wait -333 -333 -779|0 ibarrier|"
      "0 test 0 0 -779|0 wait 0 0 -3335");
  EXPECT_EQ(
      reading.text,
      "0 ibcast 5 0 1 request=0|0 ibarrier request=1|0 poll 1 call=MPI_Test|0 wait -666 -666 -779 request=1|"
      "0 ibarrier request=1|0 wait -666 -666 -779 request=1 flags=timing_dependent call=MPI_Test|"
      "0 wait -666 -666 -3335 request=0|");
  EXPECT_THAT(reading.warnings, IsEmpty());
}

TEST_F(Text, TellsWildcardsFromNullPeersByWhatIsSent) {
  Reading reading =
      read("0 irecv -333 1 9|0 irecv -333 2 9|0 wait -333 0 1|0 wait -333 0 2|1 send 0 1 9|1 send -333 2 9");
  EXPECT_EQ(reading.text,
            "0 irecv -555 1 9 6|0 irecv -666 2 9 6|0 wait -556 0 1|0 wait -666 0 2|1 send 0 1 9 6|1 send "
            "-666 2 9 6|");
  EXPECT_THAT(reading.warnings,
              ElementsAre(HasSubstr("assumed MPI_PROC_NULL"), HasSubstr("lost which rank")));
  EXPECT_THAT(error_of("0 irecv -333 1 9|0 irecv -333 1 9|1 send 0 1 9"), HasSubstr("some of each"));
}

TEST_F(Text, ReadsWhatSimGridWritesButCannotReplay) {
  struct Case {
    const char* lines;
    const char* read_as;
    const char* warning;
  };
  for (const Case& one : std::initializer_list<Case>{
           {"0 Ssend 1 7 5 1|0 ibsend 1 8 5 1", "0 Ssend 1 7 5 1|0 ibsend 1 8 5 1|", nullptr},
           {"0 alltoall 0 1 1|0 gather 5 1 1 -1", "0 alltoall 0 0 1 1|0 gather 5 0 1 1 -1|", nullptr},
           {"0 Start 0 9 20 1|0 Start 1 9 20 1|0 wait 1 0 9",
            "0 irecv 1 9 20 6 call=MPI_Start|0 isend 1 9 20 6", "'Start'"},
           {"0 Startall|0 wait 1 0 9", "0 local call=MPI_Startall|", "'Startall'"},
           {"0 irecv 1 1 9|0 irecv 1 2 9|0 waitAny 2|0 waitAny 2",
            "0 local call=MPI_Waitany|0 waitall call=MPI_Waitany|", "'waitAny'"},
           {"0 irecv 1 1 9|0 testall|0 compute 1|0 testall|0 barrier",
            "0 poll 1 call=MPI_Testall|0 compute 1|0 waitall flags", "'testall'"},
           {"0 bcast 3 0 -1", "0 bcast 3 0 -1|", "derived datatype"},
           {"0 reducescatter 0 0 0 0 0 1", "0 reducescatterblock 5 0 1|", "number of zeros"},
           {"0 reducescatter 0 0 0 1", "0 reducescatter 0 0 0 1|", "no data moves"},
           {"0 Win_fence|0 Get 1 0 5 1", "0 Win_fence|0 Get 1 0 5 1|", "window"},
           {"0 Win_lock|0 Win_unlock", "0 local call=MPI_Win_lock|0 Win_flush -555 call=MPI_Win_unlock|",
            "targets"},
           {"0 irecv -555 1 9|0 wait -555 0 1", "0 wait -666 0 1|", "write -556"},
           {"0 send 1 0 2.5 0", "0 send 1 0 2 0|", "rounded down"},
           {"0 init", "0 init|", "may be cut off"}}) {
    Reading reading = read(std::string(one.lines) + "|1 compute 1");
    EXPECT_THAT(reading.text, HasSubstr(one.read_as));
    if (one.warning == nullptr) EXPECT_THAT(reading.warnings, IsEmpty()) << one.lines;
    if (one.warning != nullptr) EXPECT_THAT(reading.warnings, testing::Contains(HasSubstr(one.warning)));
  }
}

TEST_F(Text, WarnsOnceWithTheCountAndTheFirstLine) {
  EXPECT_THAT(read("0 compute 1|1 Startall|0 Startall|1 Startall").warnings,
              ElementsAre(AllOf(HasSubstr("t.txt:2: "), HasSubstr("(3 times)"))));
}

TEST_F(Text, RefusesABadLineWithItsNumberAndCause) {
  for (auto [line, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"0", "ends after the rank"},
           {"0 send 1", "too few fields"},
           {"0 wait", "too few fields"},
           {"0 barrier 1", "too many fields"},
           {"0 sned 1 0 8", "unknown action 'sned'; did you mean 'send'?"},
           {"0 send 2 0 8", "rank 2 is out of range"},
           {"0 bcast 8 2", "root 2 is out of range"},
           {"0 send 1 0 8 60", "unknown datatype code 60"},
           {"0 send 1 -1 8", "tag -1 is negative"},
           {"0 send 1 0 -8", "is negative"},
           {"0 send 1 0 1e15 0", "too large"},
           {"0 send 1 0 99999999999999999999999", "too large"},
           {"0 compute -1", "is negative"},
           {"0 compute nan", "not finite"},
           {"0 compute 1e999", "not a finite number"},
           {"0 compute 1,5", "decimal comma"},
           {"0 wait 1 0 5", "matches nothing"},
           {"0 wait 0 0 -779", "matches nothing"},
           {"0 allgatherv 1 1", "sub-communicator"},
           {"0 send 1 0 8 comm=0", "# ticc-text"},
           {"0,compute,1", "expected a rank"},
           {"99999999 init", "limit of 16777216 ranks"},
           {"9999999 init", "only 3 have any line"}})
    EXPECT_THAT(error_of(std::string("0 isend 1 0 8 0|1 recv 0 0 8 0|") + line),
                AllOf(HasSubstr("t.txt:3: "), HasSubstr(cause)));
  EXPECT_THAT(error_of("# nothing||"), HasSubstr("the trace is empty"));
  EXPECT_THAT(error_of(std::string("0 init|0 com\0\0", 14)), HasSubstr("t.txt:2: the line has a zero byte"));
}

TEST_F(Text, RefusesABadHeader) {
  EXPECT_THAT(error_of("# ticc-text 2 ranks=1|0 init"), HasSubstr("version 2"));
  EXPECT_THAT(error_of("# ticc-text 1 ranks=1|1 init"), HasSubstr("t.txt:2: rank 1 is out of range"));
  std::string header = "# ticc-text 1 ranks=3|# communicator 5 ";
  EXPECT_THAT(error_of(header + "0,0|0 init"), HasSubstr("twice"));
  EXPECT_THAT(error_of(header + "0-1|0 send 2 0 1 comm=5"), HasSubstr("not a peer"));
  EXPECT_THAT(error_of(header + "1-2|0 barrier comm=5"), HasSubstr("not a member"));
  EXPECT_THAT(error_of(header + "0-1|0 barrier comm=6"), HasSubstr("communicator 6"));
  EXPECT_THAT(error_of(header + "0-1|0 barrier requst=1"), HasSubstr("did you mean 'request'"));
}

TEST_F(Text, FindsTheFilesOfAMovedTrace) {
  write("a/parts/r0.txt", "0 compute 1");
  write("a/parts/r1.txt", "1 compute 2");
  std::string both = "0 compute 1|1 compute 2|";
  for (const char* index : {"parts/r0.txt|parts/r1.txt", "/gone/a/parts/r0.txt|/gone/a/parts/r1.txt|",
                            "# old|a\\parts\\r0.txt \r|a\\parts\\r1.txt\r||"})
    EXPECT_EQ(read_path(write("a/list", index)).text, both);
  EXPECT_EQ(read_path(folder_ + "/a").text, both);
  EXPECT_EQ(read_path(folder_ + "/a/parts").text, both);
  write("one.txt", both);
  EXPECT_EQ(read_path(write("list", "one.txt")).text, both);
  EXPECT_EQ(read_path(write("list", "one.txt|one.txt")).text, both);

  EXPECT_THAT(error_of_path(write("a/list", "parts/r0.txt|parts/r2.txt")),
              HasSubstr("list:2: the file of rank 1 is missing"));
  EXPECT_THAT(error_of_path(write("a/list", "parts/r1.txt|parts/r0.txt")),
              HasSubstr("r1.txt:1: the line is rank 1's"));
  write("a/parts/r1.txt", "");
  EXPECT_THAT(error_of_path(write("a/list", "parts/r0.txt|parts/r1.txt")),
              HasSubstr("r1.txt: the file has no actions"));
  write("a/parts/r2.txt", "2 compute 1");
  EXPECT_THAT(error_of_path(folder_ + "/a/parts"), HasSubstr("rank 1 is missing"));
}

TEST_F(Text, TheFilesBesideAnIndexWinOverALaterRunAtItsPaths) {
  for (const char* run : {"old", "out"}) {
    write(std::string(run) + "/parts/r0.txt", run == std::string("old") ? "0 compute 1" : "0 compute 7");
    write(std::string(run) + "/index.txt", folder_ + "/out/parts/r0.txt");
  }
  EXPECT_EQ(read_path(folder_ + "/old").text, "0 compute 1|");
  EXPECT_EQ(read_path(folder_ + "/out").text, "0 compute 7|");
  EXPECT_EQ(read_path(write("elsewhere/list", folder_ + "/out/parts/r0.txt")).text, "0 compute 7|");
}

TEST_F(Text, AReaderTouchesOnlyItsRanksFiles) {
  write("r0", "0 compute 1");
  write("r1", "1 compute 2");
  std::unique_ptr<Trace> trace = open_trace(write("list", "r0|r1|absent"));
  fs::remove(folder_ + "/r0");
  Warnings warnings;
  Action action;
  ASSERT_TRUE(trace->read(1, 2, warnings)->next(1, action));
  EXPECT_EQ(action.amount, 2);
}

TEST_F(Text, StopsAtALineAboveTheLimit) {
  std::string path = folder_ + "/long.gz";
  gzFile file = gzopen(path.c_str(), "wb1");
  std::string piece(1 << 20, '1');
  gzputs(file, "0 compute ");
  for (int i = 0; i < 34; ++i) gzwrite(file, piece.data(), piece.size());
  gzclose(file);
  EXPECT_THAT(error_of_path(path), HasSubstr("long.gz:1: the line is above the limit of 32 MiB"));
}

// Seeded by RapidCheck.
class Dice {
 public:
  Dice() : engine_(*rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()))) {}
  int32_t below(int32_t limit) { return static_cast<int32_t>(engine_() % limit); }
  bool one_in(int32_t cases) { return below(cases) == 0; }
  // Of any number of digits.
  int64_t count() { return static_cast<int64_t>(engine_() >> (24 + below(40))); }
  template <class Enum>
  Enum up_to(Enum last) {
    return static_cast<Enum>(below(static_cast<int32_t>(last) + 1));
  }
  std::string name() {
    std::string text(below(6), ' ');
    for (char& c : text) c = one_in(2) ? " %:=#,1\n"[below(8)] : static_cast<char>(below(256));
    return text;
  }

 private:
  std::mt19937_64 engine_;
};

std::string clean_step(Dice& dice, Rank rank, Rank ranks) {
  std::string me = std::to_string(rank);
  std::string peer = std::to_string(dice.below(ranks));
  std::string tag = std::to_string(dice.one_in(2) ? 1 : dice.below(1 << 30));
  std::string size =
      " " + std::to_string(dice.count()) + (dice.one_in(3) ? "" : " " + std::to_string(dice.below(60)));
  std::string message = peer + " " + tag + size + "\n";
  switch (dice.below(7)) {
    case 0: return me + " compute " + std::to_string(dice.count()) + (dice.one_in(2) ? ".5e1\n" : "\n");
    case 1: return me + " send " + message + me + " recv " + message;
    case 2: return me + " isend " + message + me + " irecv " + message + me + " waitall 2\n";
    case 3:
      return rank % 2 != 0 ? "\n"
                           : me + " irecv " + message + me + " wait " + peer + " " + me + " " + tag + "\n";
    case 4: return me + " allreduce 3" + size + " \n";
    default: return me + " compute 7\n";
  }
}

// Tabs keep a line off the fast path. Interleaved ranks are sorted into a copy, and grouped ones are not.
TEST_F(Text, NeitherSpacingNorInterleavingChangesWhatIsRead) {
  EXPECT_TRUE(rc::check([&] {
    Dice dice;
    Rank ranks = 1 + dice.below(24);
    std::vector<std::string> by_rank(ranks);
    std::string interleaved;
    for (int step = 0, steps = dice.one_in(8) ? 60 : 4; step < steps; ++step) {
      for (Rank rank = 0; rank < ranks; ++rank) {
        std::string lines =
            step == 0 ? std::to_string(rank) + " send 0 0 0 0\n" : clean_step(dice, rank, ranks);
        by_rank[rank] += lines;
        interleaved += lines;
      }
    }
    Reading clean = read_path(write_bytes("t.txt", interleaved));
    std::replace(interleaved.begin(), interleaved.end(), ' ', '\t');
    Reading tabbed = read_path(write_bytes("t.txt", interleaved), {}, 3);
    RC_ASSERT(clean.text == tabbed.text);
    RC_ASSERT(clean.lines == tabbed.lines);
    RC_ASSERT(clean.warnings.empty() && tabbed.warnings.empty());
    RC_ASSERT(
        clean.text ==
        read_path(write_bytes("t.txt", std::accumulate(by_rank.begin(), by_rank.end(), std::string()))).text);
  }));
}

// Lines whose meaning has to be guessed from others, in a rank of two.
std::string lossy_lines(Dice& dice, Rank rank) {
  std::string me = std::to_string(rank);
  std::string peer = std::to_string(1 - rank);
  std::string text;
  for (int round = 0; round < 3; ++round) {
    int requests = 1 + dice.below(3);
    for (int tag = 0; tag < requests; ++tag)
      text += me + " irecv " + peer + " " + std::to_string(tag) + " 8 6|";
    const char* endings[] = {" waitall ", " waitall ", " waitAny ", " testall "};
    text += me + endings[dice.below(4)] + std::to_string(requests - dice.below(2)) + "|";
    for (int lines = dice.below(30); lines > 0; --lines) text += me + " compute 1|";
    if (dice.one_in(2)) text += me + " wait " + peer + " " + me + " 0|";
    if (dice.one_in(4)) text += me + " send " + peer + " 8 0|";
  }
  return text;
}

std::string with_comments(Dice& dice, const std::string& lines) {
  auto filler = [&] {
    std::string text;
    while (dice.one_in(3)) {
      if (dice.one_in(2))
        text += "# 0 wait 1 0 0 " + std::string(dice.one_in(20) ? 40000 : dice.below(700), 't');
      text += dice.one_in(2) ? "|" : " \t|";
    }
    return text;
  };
  std::string text = filler();
  for (char letter : lines)
    text += letter != '|' ? std::string(1, letter) : (dice.one_in(9) ? " \t|" : "|") + filler();
  return text;
}

TEST_F(Text, CommentsAndBlankLinesChangeNothing) {
  EXPECT_TRUE(rc::check([&] {
    Dice dice;
    std::string ranks[] = {lossy_lines(dice, 0), lossy_lines(dice, 1)};
    Reading plain = read(ranks[0] + ranks[1]);
    for (Rank rank : {0, 1}) write("files/" + std::to_string(rank), with_comments(dice, ranks[rank]));
    for (const Reading& commented :
         {read(with_comments(dice, ranks[0] + ranks[1])), read_path(folder_ + "/files"),
          read_path(write("index", with_comments(dice, "files/0|files/1|")))}) {
      RC_ASSERT(commented.text == plain.text);
      RC_ASSERT(commented.warnings.size() == plain.warnings.size());
    }
  }));
}

// Any valid action, whether or not a recording would have it.
class RandomActions {
 public:
  explicit RandomActions(Rank ranks) : world_(ranks) {
    std::vector<Rank> members(ranks);
    std::iota(members.rbegin(), members.rend(), 0);
    std::rotate(members.begin(), members.begin() + dice_.below(ranks), members.end());
    comms_ = {&world_, definitions_.intern(Communicator(UINT64_MAX, members, ranks)),
              definitions_.intern(Communicator(7, members, 1 + dice_.below(ranks))),
              definitions_.intern(Communicator(8, {members[0]}, 1)), nullptr};
  }

  Action next(Rank rank) {
    Action action;
    do action = any(rank);
    while (!why_invalid(action, rank).empty());
    return action;
  }

 private:
  Action any(Rank rank) {
    Action action{.kind = dice_.one_in(3) ? Kind::collective : dice_.up_to(Kind::wait_all),
                  .collective = dice_.up_to(Collective::duplicate),
                  .rma = dice_.up_to(Rma::get_accumulate),
                  .epoch = dice_.up_to(Epoch::flush_local),
                  .comm = comms_[dice_.below(5)]};
    if (sometimes()) action.mode = dice_.up_to(SendMode::ready);
    if (sometimes()) action.reduction = dice_.up_to(Reduction::user);
    if (sometimes()) action.object = dice_.up_to(Object::file);
    if (sometimes()) action.flags = dice_.one_in(2) ? flag::nonblocking : dice_.below(1 << 16);
    if (sometimes()) stored::request(action) = dice_.below(4);
    if (sometimes()) action.root = dice_.below(6) - 3;
    if (sometimes()) action.send = side();
    stored::send_count(action) = std::exchange(action.send.count, 0);
    if (sometimes()) action.recv = side();
    if (sometimes()) action.received = dice_.count();
    if (sometimes()) stored::amount(action) = static_cast<double>(dice_.count()) / 7;
    if (sometimes()) action.work = UINT64_MAX - dice_.count();
    if (sometimes()) action.uncounted = static_cast<double>(dice_.count()) * 1e30;
    if (sometimes()) action.label = definitions_.intern_label(dice_.name());
    if (sometimes())
      action.lists = lists(action.kind, action.comm != nullptr ? action.comm->peer_group(rank).size : 1);
    if (sometimes())
      action.site = definitions_.intern(Site{dice_.one_in(2) ? std::string(call_name(action)) : dice_.name(),
                                             dice_.name(), static_cast<uint32_t>(dice_.below(3)),
                                             dice_.name(), callers()});
    return action;
  }

  std::vector<Frame> callers() {
    std::vector<Frame> frames(dice_.below(3));
    for (Frame& frame : frames) frame = {dice_.name(), static_cast<uint32_t>(dice_.below(3)), dice_.name()};
    return frames;
  }

  Side side() {
    Side side{dice_.below(5) - 2, dice_.below(5) - 2, dice_.one_in(4) ? -dice_.below(2) : dice_.count()};
    if (sometimes()) side.type = simgrid_datatype(dice_.below(60));
    if (sometimes()) side.type = definitions_.intern(Datatype{dice_.below(3) - 1, dice_.below(9)});
    if (dice_.one_in(9)) side.type = definitions_.intern(Datatype{derived_code, 20, {{0, 2}, {1, 1}}});
    return side;
  }

  const Lists* lists(Kind kind, int32_t peers) {
    Lists& lists = *lists_.emplace_back(std::make_unique<Lists>());
    for (auto* counts : {&stored::send_counts(kind, lists), &stored::recv_counts(kind, lists)})
      for (int32_t i = sometimes() ? dice_.below(2) : peers; i > 0; --i) counts->push_back(dice_.below(3));
    for (auto* numbers : {&lists.destinations, &lists.sources, &lists.requests})
      while (sometimes()) numbers->push_back(dice_.below(2));
    while (sometimes()) lists.keys.push_back({dice_.below(4) - 2, dice_.below(4), dice_.below(4) - 1});
    return &lists;
  }

  bool sometimes() { return dice_.one_in(3); }

  Dice dice_;
  Definitions definitions_;
  Communicator world_;
  std::vector<const Communicator*> comms_;
  std::vector<std::unique_ptr<Lists>> lists_;
};

template <class Value>
bool point_to_equals(const Value* a, const Value* b) {
  return a == nullptr || b == nullptr ? a == b : *a == *b;
}

bool are_equal(const Communicator* a, const Communicator* b) {
  if (a == nullptr || b == nullptr) return a == b;
  bool equal = a->id() == b->id() && a->size() == b->size() && a->first_group_size() == b->first_group_size();
  for (Rank position = 0; equal && position < a->size(); ++position)
    equal = a->member(position) == b->member(position);
  return equal;
}

bool are_equal(const Action& a, const Action& b) {
  auto values = [](const Action& x) {
    return std::tie(x.kind, x.mode, x.collective, x.reduction, x.rma, x.epoch, x.object, x.flags, x.request,
                    x.root, x.send.peer, x.send.tag, x.send.count, *x.send.type, x.recv.peer, x.recv.tag,
                    x.recv.count, *x.recv.type, x.received, x.amount, x.work, x.uncounted, x.object_number,
                    x.polls, x.seconds);
  };
  return values(a) == values(b) && are_equal(a.comm, b.comm) && point_to_equals(a.site, b.site) &&
         point_to_equals(a.label, b.label) && point_to_equals(a.lists, b.lists);
}

TEST_F(Text, WhatCatPrintsReadsBackToEqualActions) {
  EXPECT_TRUE(rc::check([&] {
    Dice dice;
    TraceInfo info{1 + dice.below(5), dice.up_to(ComputeUnit::nanoseconds),
                   dice.name(),       dice.one_in(2),
                   dice.one_in(2),    dice.below(9) / 7.0};
    RandomActions random(info.ranks);
    text::Writer writer(info);
    std::string text = writer.header();
    std::vector<std::tuple<Rank, Action, std::string>> written;
    for (int i = 0; i < 200; ++i) {
      Rank rank = dice.below(info.ranks);
      Action action = random.next(rank);
      text += std::get<2>(written.emplace_back(rank, action, writer.lines(rank, action)));
    }

    std::unique_ptr<Trace> trace = open_trace(write_bytes("t.txt", text));
    auto values = [](const TraceInfo& x) {
      return std::tie(x.ranks, x.compute_unit, x.library, x.complete, x.counted_work, x.elapsed);
    };
    RC_ASSERT(bool(values(trace->info()) == values(info)));
    Warnings warnings;
    std::unique_ptr<Reader> reader = trace->read_all(warnings);
    Action found;
    for (const auto& [rank, action, line] : written)
      if (!reader->next(rank, found) || !are_equal(found, action)) RC_FAIL(line);
    RC_ASSERT(!reader->next(0, found));
  }));
}

}  // namespace
}  // namespace ti
