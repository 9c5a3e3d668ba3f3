// Calibration finds the parameters of a machine whose behaviour is a formula.
#include "analysis/calibration/calibration.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "analysis/calibration/comparison.h"
#include "support/error.h"

namespace ti::calibration {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Truth {
  double latency = 20e-6;
  double overhead = 2e-6;
  double bandwidth = 1e9;
  double exchange_slowdown = 1;
  double crowd_slowdown = 1;
  double noise = 0;
  double burst = 0;
  double send_buffer = 0;
  double tail = 0;  // Of a send, after its message has left.

  std::string output() const {
    constexpr int64_t eager_limit = 32768;
    std::string text =
        "[0] ticc-probe library openmpi\nticc-probe ranks 4\nticc-probe nodes 4\nticc-probe ranks-per-node "
        "1\n"
        "ticc-probe cores 8\nticc-probe busy-cores 4\nticc-probe work-rate 3e9\n"
        "ticc-probe network eager-limit 32768\n";
    auto add = [&](const char* pattern, int64_t bytes, int participants, double seconds) {
      for (int round = -2; round <= 2; ++round)
        text += fmt::format("ticc-probe network {} {} {} {}\n", pattern, bytes, participants,
                            seconds * (1 + noise * round));
    };
    std::vector<int64_t> sizes = {0, eager_limit + 1};
    for (int64_t bytes = 8; bytes <= 8 << 20; bytes *= 2) sizes.push_back(bytes);
    for (int64_t bytes : sizes) {
      double wire = static_cast<double>(bytes) / bandwidth;
      double fixed = bytes <= eager_limit ? latency + 2 * overhead : 3 * latency;
      double rested = fixed + std::max(wire - burst / bandwidth, 0.0);
      add("ping-pong", bytes, 1, rested);
      add("train", bytes, 4, rested + 3 * std::max(wire, overhead));
      double exchange = burst > 0 ? std::max(fixed, wire) : fixed + wire * exchange_slowdown;
      add("exchange", bytes, 1, std::max(exchange, 2 * overhead + tail));
      add("isend", bytes, 1, overhead + tail);
      add("send", bytes, 1,
          bytes <= eager_limit ? overhead + tail : rested - std::min(wire, send_buffer / bandwidth));
      add("recv", bytes, 1, overhead);
      if (bytes == eager_limit) add("crowd", bytes, 4, (fixed + wire * exchange_slowdown) * crowd_slowdown);
      if (bytes != 0 && bytes != 4096) continue;
      add("answered-after-rest", bytes, 1, rested + fixed);
      add("answered", bytes, 1, burst > 0 ? std::max(2 * fixed, wire) : rested + fixed);
    }
    return text + "ticc-probe end\n";
  }

  Calibration calibrated() const { return calibrate(parse_measurements(output())); }
};

Comparison replayed(const Calibration& result) {
  std::string path = fmt::format("{}ticc-calibrated-{}.xml", testing::TempDir(), getpid());
  std::ofstream(path) << platform_xml(result, 16);
  Comparison comparison = compare(result.measured, path).at(0);
  std::remove(path.c_str());
  return comparison;
}

TEST(Calibration, FindsTheParametersAndReproducesTheMeasurements) {
  Calibration result = Truth().calibrated();
  EXPECT_NEAR(result.network->capacity.bandwidth, 1e9, 2e7);
  EXPECT_NEAR(result.network->capacity.latency, 20e-6, 1e-7);
  EXPECT_NEAR(result.network->protocol.recv_overhead.at(1000), 2e-6, 1e-9);
  EXPECT_EQ(result.network->protocol.eager_below, 32769);
  EXPECT_EQ(result.network->protocol.burst, 0);
  EXPECT_THAT(result.doubts, testing::IsEmpty());

  Series series = replayed(result).ping_pong;
  for (const Series::Point& point : series.measured) {
    double modelled = std::ranges::find(series.modelled, point.bytes, &Series::Point::bytes)->seconds;
    EXPECT_NEAR(modelled / point.seconds, 1, 0.035) << point.bytes;
  }
}

TEST(Calibration, FitsCallsThatTakeLongerThanTheirMessage) {
  Calibration result = Truth{.latency = 1e-6, .overhead = 5e-6, .tail = 6e-6}.calibrated();
  Comparison comparison = replayed(result);
  EXPECT_NEAR(comparison.ping_pong.modelled[0].seconds, 11e-6, 0.4e-6);
  EXPECT_NEAR(comparison.exchange.modelled[0].seconds, 16e-6, 0.4e-6);
}

TEST(Calibration, FindsWhatIsShared) {
  EXPECT_THAT(platform_xml(Truth().calibrated(), 4),
              Not(testing::ContainsRegex("SHARED|limiter_link|bb_bw")));
  EXPECT_THAT(platform_xml(Truth{.exchange_slowdown = 2}.calibrated(), 4),
              HasSubstr("sharing_policy=\"SHARED\""));
  EXPECT_THAT(platform_xml(Truth{.exchange_slowdown = 1.3}.calibrated(), 4), HasSubstr("limiter_link=\"15"));
  EXPECT_NEAR(Truth{.crowd_slowdown = 2}.calibrated().network->capacity.crowd.value(), 2, 0.05);

  // A slight slowdown counts only where the nodes are parts of one machine.
  Measurements slight = parse_measurements(Truth{.crowd_slowdown = 1.1}.output());
  EXPECT_FALSE(calibrate(slight).network->capacity.crowd);
  slight.one_machine = true;
  EXPECT_NEAR(calibrate(slight).network->capacity.crowd.value(), 4 / 1.1, 0.05);
}

TEST(Calibration, FindsATokenBucket) {
  Calibration result = Truth{.bandwidth = 1e7, .burst = 1500}.calibrated();
  EXPECT_NEAR(result.network->protocol.burst, 1500, 50);
  EXPECT_NEAR(result.network->capacity.bandwidth, 1e7, 2e5);

  // Two disturbed rounds do not hide it.
  Measurements disturbed = result.measured;
  disturbed.network->answered[4096].rounds[0] *= 2;
  disturbed.network->answered[4096].rounds[1] *= 2;
  EXPECT_NEAR(calibrate(disturbed).network->protocol.burst, 1500, 50);
}

TEST(Calibration, FindsASendBuffer) {
  EXPECT_THAT(platform_xml(Truth().calibrated(), 4), HasSubstr(R"("ti/send-buffer" value="0")"));
  EXPECT_NEAR(Truth{.send_buffer = 3e5}.calibrated().network->protocol.send_buffer, 3e5, 6e3);

  Measurements disturbed = parse_measurements(Truth().output());
  disturbed.network->send.rbegin()->second.rounds = {4e-3};
  EXPECT_EQ(calibrate(disturbed).network->protocol.send_buffer, 0);
}

TEST(Calibration, FindsAStreamsReceiveWindow) {
  auto window = [](double send_buffer, double seconds_left) {
    Measurements measured = parse_measurements(Truth{.send_buffer = send_buffer}.output());
    measured.network->receiver_leaves[1'000'000].rounds = {seconds_left};
    return calibrate(measured).network->protocol.receive_window;
  };
  EXPECT_NEAR(window(3e5, 0.7e-3), 3e5, 2e4);
  EXPECT_EQ(window(3e5, 0.05e-3), 0);
  EXPECT_EQ(window(0, 0.7e-3), 0);
}

TEST(Calibration, FindsWhatSendingTakesOfACore) {
  Measurements measured = parse_measurements(Truth().output());
  for (int64_t bytes : {16384, 32768}) measured.network->interrupted[bytes].rounds = {0.25e-9 * bytes};
  EXPECT_NEAR(calibrate(measured).network->protocol.send_load, 0.25, 0.005);
}

TEST(Calibration, FindsWhetherASenderHasOneQueue) {
  Measurements measured = parse_measurements(Truth().output());
  EXPECT_FALSE(calibrate(measured).network->protocol.one_queue);
  measured.network->fan_out[32768].rounds = {2e-6};
  EXPECT_FALSE(calibrate(measured).network->protocol.one_queue);
  measured.network->fan_out[32768].rounds = {31e-6};
  EXPECT_TRUE(calibrate(measured).network->protocol.one_queue);
}

TEST(Calibration, FindsTheHeadersOfShortMessagesOnAShapedLink) {
  Measurements measured = parse_measurements(Truth{.bandwidth = 1e7, .burst = 1500}.output());
  // Short messages pass at the shaper's own rate, which is above that of long ones.
  for (auto& [bytes, timing] : measured.network->exchange)
    if (bytes <= 1024) timing.rounds = {std::max(12e-6, static_cast<double>(bytes + 88) / 1.25e7)};
  Protocol protocol = calibrate(measured).network->protocol;
  EXPECT_EQ(protocol.envelope, 88);
  EXPECT_NEAR(protocol.bandwidth_factor.at(8 + 88), 1.25, 0.03);
  EXPECT_EQ(protocol.bandwidth_factor.at(4096), 1);
}

TEST(Calibration, FindsWhatSharingCoresCosts) {
  Measurements measured = parse_measurements(Truth().output());
  measured.one_machine = true;
  measured.cores = 2;
  measured.lone_share = 0.98;
  EXPECT_THAT(platform_xml(calibrate(measured), 4), Not(HasSubstr("waiting-holds-core")));
  measured.lone_share = 0.5;
  EXPECT_THAT(platform_xml(calibrate(measured), 4), HasSubstr("waiting-holds-core"));
  // Each rank has half a core, and its two calls take 4 us on a whole one.
  measured.network->rotation[8].rounds = {24e-6};
  EXPECT_NEAR(calibrate(measured).crowded_overhead, 3, 0.01);
}

TEST(Calibration, FindsWhatTheSchedulerWastes) {
  Measurements measured = parse_measurements("ticc-probe lockstep-cores 1.8\n" + Truth().output());
  measured.one_machine = true;
  measured.cores = 2;
  measured.network->rotation[8].rounds = {24e-6};
  EXPECT_THAT(platform_xml(calibrate(measured), 4), HasSubstr(R"("ti/crowded-efficiency" value="0.9")"));
  // The overheads run on the same cores, and must not pay twice.
  EXPECT_NEAR(calibrate(measured).crowded_overhead, 3 * 0.9, 0.01);
  measured.cores = 4;
  EXPECT_THAT(platform_xml(calibrate(measured), 4), Not(HasSubstr("crowded")));
}

TEST(Calibration, SaysWhenTheMachineWasNoisy) {
  Calibration result = Truth{.noise = 0.1}.calibrated();
  EXPECT_THAT(result.doubts, testing::ElementsAre(HasSubstr("differ by 20%")));
  EXPECT_THAT(platform_xml(result, 4), HasSubstr("ti/noisy"));
}

TEST(Calibration, RefusesOutputThatIsNotWhole) {
  std::string output = Truth().output();
  EXPECT_THROW(parse_measurements(output.substr(0, output.size() / 2)), InputError);
  EXPECT_THROW(parse_measurements(output + output), InputError);
  EXPECT_THROW(parse_measurements(output.erase(output.find("ticc-probe network train"), 3000)), InputError);
}

}  // namespace
}  // namespace ti::calibration
