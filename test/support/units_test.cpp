#include "support/units.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/error.h"
#include "support/nearest.h"

namespace ti {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Units, TellBitsFromBytes) {
  EXPECT_EQ(parse_bandwidth("10Gbps"), 1.25e9);
  EXPECT_EQ(parse_bandwidth("10GBps"), 1e10);
  EXPECT_EQ(parse_bandwidth("2KiBps"), 2048);
  EXPECT_EQ(parse_bandwidth("1.25E8"), 1.25e8);
}

TEST(Units, ReadTimesAndSpeeds) {
  EXPECT_DOUBLE_EQ(parse_seconds("5us"), 5e-6);
  EXPECT_EQ(parse_seconds("2m"), 120);
  EXPECT_EQ(parse_speed("3gigaflops"), 3e9);
  EXPECT_EQ(parse_speed("1Ef"), 1e18);
}

TEST(Units, TakeTheUsualSpellings) {
  for (const char* text :
       {"100 Gbit/s", "12.5GB/s", "100Gb/s", "100gbps", "100Gbit", "12.5 gigabytes/sec", "1e8Kbps"})
    EXPECT_EQ(parse_bandwidth(text), 12.5e9) << text;
  for (const char* text : {"2\u03bcs", "2\u00b5s", "2 usec", "2US", "2 microseconds", "2000 nsec"})
    EXPECT_DOUBLE_EQ(parse_seconds(text), 2e-6) << text;
  for (const char* text : {"2Gflops", "2 GFLOPS", "2 Gflop/s", "2e9 flop/s", "2000Mf"})
    EXPECT_EQ(parse_speed(text), 2e9) << text;
  for (const char* text : {"16kB", "16 KB", "16kb", "16000 bytes", "15.625KiB"})
    EXPECT_EQ(parse_bytes(text), 16000) << text;
}

TEST(Units, TakeWhatIsPrinted) {
  for (int exponent = -10; exponent < 16; ++exponent) {
    double value = 1.25 * std::pow(10, exponent);
    EXPECT_DOUBLE_EQ(parse_seconds(format_seconds(value)), value);
    EXPECT_DOUBLE_EQ(parse_bandwidth(format_bandwidth(value)), value);
    EXPECT_DOUBLE_EQ(parse_bytes(format_bytes(value)), value);
  }
}

TEST(Units, AdviceKeepsTheMagnitude) {
  for (const char* text : {"100G", "100gb/s", "100GBPS", "100GB"})
    EXPECT_THAT([&] { parse_bandwidth(text); }, ThrowsMessage<InputError>(HasSubstr("'Gbps' or 'GBps'")));
  EXPECT_THAT([] { parse_bandwidth("10GBsp"); },
              ThrowsMessage<InputError>(HasSubstr("did you mean 'GBps'?")));
  EXPECT_THAT([] { parse_bytes("16k"); }, ThrowsMessage<InputError>(HasSubstr("'kB' or 'KiB'")));
  EXPECT_THAT([] { parse_seconds("5mcs"); }, ThrowsMessage<InputError>(HasSubstr("write ns, us, ms or s")));
}

TEST(Suggestions, AreMadeOnlyWhenClose) {
  std::vector<std::string> flags = {"--latency", "--np", "--json", "-o"};
  for (const char* word : {"--latnecy", "--LATENCY", "--lat", "--latancy"})
    EXPECT_THAT(did_you_mean(word, flags), HasSubstr("'--latency'")) << word;
  for (const char* word : {"--verbose", "--nx", "-x", "--yaml", ""})
    EXPECT_EQ(did_you_mean(word, flags), "") << word;
}

TEST(Units, RefuseWhatIsNoAmount) {
  EXPECT_THAT([] { parse_seconds("1,5us"); }, ThrowsMessage<InputError>(HasSubstr("decimal comma")));
  for (const char* text : {"", "-1s", "nan", "inf", "1e999", "1e300s", "1e-300", "1e29w", "fast"})
    EXPECT_THROW(parse_seconds(text), InputError);
}

TEST(Units, FormatForPeople) {
  EXPECT_EQ(format_seconds(0.00125), "1.25 ms");
  EXPECT_EQ(format_seconds(86400), "86400 s");
  EXPECT_EQ(format_bandwidth(1.25e9), "10 Gbit/s");
  EXPECT_EQ(format_bytes(999999), "1 MB");
}

}  // namespace
}  // namespace ti
