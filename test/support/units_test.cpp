#include "support/units.h"

#include <gmock/gmock.h>

#include "support/error.h"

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

TEST(Units, NameTheNearestUnit) {
  EXPECT_THAT([] { parse_bandwidth("10Gbit/s"); }, ThrowsMessage<InputError>(HasSubstr("'Gbps'")));
  EXPECT_THAT([] { parse_bandwidth("10GB/s"); }, ThrowsMessage<InputError>(HasSubstr("'GBps'")));
  EXPECT_THAT([] { parse_bandwidth("10gbps"); }, ThrowsMessage<InputError>(HasSubstr("'Gbps'")));
  EXPECT_THAT([] { parse_seconds("5usec"); }, ThrowsMessage<InputError>(HasSubstr("'us'")));
}

TEST(Units, RefuseWhatIsNoAmount) {
  EXPECT_THAT([] { parse_seconds("1,5us"); }, ThrowsMessage<InputError>(HasSubstr("decimal comma")));
  for (const char* text : {"", "-1s", "nan", "inf", "1e999", "fast"})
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
