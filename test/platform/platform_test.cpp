#include <gmock/gmock.h>

#include <set>

#include "platform/builtin.h"
#include "platform/hostfile.h"
#include "platform/load.h"
#include "support/error.h"

namespace ti {
namespace {

using testing::HasSubstr;

// `body` starts on line 2.
std::unique_ptr<Network> parse(const std::string& body) {
  return parse_platform("<platform version='4.1'>\n" + body + "</platform>", "p.xml");
}

std::string cluster(const std::string& attributes) {
  return "<cluster id='c' prefix='n' suffix='' speed='1Gf' bw='1GBps' lat='1us' " + attributes + "/>";
}

std::string route(const Platform& platform, const std::string& from, const std::string& to) {
  std::vector<LinkId> links;
  platform.route(platform.find_host(from).value(), platform.find_host(to).value(), links);
  std::string names;
  for (LinkId link : links) names += (names.empty() ? "" : " ") + platform.link_name(link);
  return names;
}

template <typename Work>
std::string error_of(Work work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

TEST(Cluster, FlatRouteCrossesLimitersAndBackbone) {
  auto platform = parse(cluster("radical='0-1,7' bb_bw='2GBps' limiter_link='1GBps'"));
  EXPECT_EQ(route(*platform, "n0", "n7"),
            "c_host_0_limiter n0_link_UP c_backbone n7_link_DOWN c_host_2_limiter");
  EXPECT_EQ(route(*platform, "n1", "n1"), "c_host_1_limiter n1_link_UP c_backbone n1_link_DOWN");
  EXPECT_EQ(route(*parse(cluster("radical='0' sharing_policy='SHARED'")), "n0", "n0"), "n0_link");
}

TEST(Cluster, TorusGoesTheShorterWayRound) {
  auto platform = parse(cluster("radical='0-14' topology='TORUS' topo_parameters='5,3'"));
  EXPECT_EQ(route(*platform, "n0", "n9"), "n4_to_n0_DOWN n4_to_n9_UP");
  EXPECT_EQ(route(*platform, "n3", "n3"), "loopback");
}

TEST(Cluster, FatTreeWithFullBisectionRoutesAShiftWithoutSharing) {
  auto platform = parse(cluster("radical='0-63' topology='FAT_TREE' topo_parameters='3;4,4,4;1,4,4;1,1,1'"));
  for (HostId shift = 1; shift < 64; ++shift) {
    std::vector<LinkId> links;
    for (HostId host = 0; host < 64; ++host) platform->route(host, (host + shift) % 64, links);
    EXPECT_EQ(std::set(links.begin(), links.end()).size(), links.size()) << shift;
  }
  EXPECT_EQ(route(*platform, "n0", "n5"),
            "n0_to_switch_1.0_UP c_switch_1.0_to_switch_2.1_UP c_switch_1.1_to_switch_2.1_DOWN "
            "n5_to_switch_1.1_DOWN");
}

TEST(Cluster, DragonflyMayHaveMoreGroupsThanBlades) {
  auto platform = parse(cluster("radical='0-7' topology='DRAGONFLY' topo_parameters='4,1;1,1;2,1;1'"));
  EXPECT_EQ(route(*platform, "n0", "n6"),
            "n0_link_UP c_group_0_chassis_0_blade_0_to_1_UP c_group_0_to_3_UP n6_link_DOWN");
}

TEST(Cluster, AMillionHostsNeedNoTableOfNamesOrPairs) {
  auto platform = make_builtin_cluster({.nodes = 1 << 20});
  EXPECT_EQ(route(*platform, "node-1048575", "node-3"), "node-1048575_link_UP node-3_link_DOWN");
  EXPECT_FALSE(platform->find_host("node-1048576"));
  EXPECT_FALSE(platform->find_host("node-01"));
}

TEST(Names, DigitsMayTouchTheNumber) {
  auto platform = parse("<cluster id='c' prefix='r1' suffix='0g' radical='9-11' speed='1' bw='1' lat='0'/>");
  EXPECT_EQ(platform->find_host("r1100g"), 1);
  EXPECT_EQ(platform->host_name(2), "r1110g");
}

const std::string two_sites = R"(<zone id='world' routing='Full'>
  <zone id='west' routing='Cluster'>
    <cabinet id='k' prefix='w' suffix='' radical='0-1' speed='1Gf' bw='1GBps' lat='1us'/>
    <router id='gate'/><backbone id='spine' bandwidth='1GBps' latency='0'/>
  </zone>
  <zone id='east' routing='Dijkstra'>
    <host id='e0' speed='2Gf,1Gf' pstate='1'><disk id='d' read_bw='1' write_bw='1'/></host>
    <host id='e1' speed='1Gf'/><host id='alone' speed='1Gf'/>
    <link id='near' bandwidth='1GBps'/>
    <route src='e0' dst='e1'><link_ctn id='near'/></route>
  </zone>
  <link id='wan' bandwidth='1GBps' latency='1ms' sharing_policy='FULLDUPLEX'/>
  <link id='short' bandwidth='1GBps' latency='1ms'/>
  <zoneRoute src='west' dst='east' gw_src='gate' gw_dst='e0'><link_ctn id='wan' direction='UP'/></zoneRoute>
  <bypassRoute src='w1' dst='e1'><link_ctn id='short'/></bypassRoute></zone>)";

TEST(Zones, RoutesJoinAtGateways) {
  auto platform = parse(two_sites);
  EXPECT_EQ(route(*platform, "w0", "e1"), "link_w0_UP spine wan_UP near");
  EXPECT_EQ(route(*platform, "e0", "w0"), "wan_DOWN spine link_w0_DOWN");
  EXPECT_EQ(route(*platform, "e1", "e1"), "loopback");
  EXPECT_EQ(platform->hosts()[2].speed, 1e9);
  EXPECT_EQ(error_of([&] { route(*platform, "w0", "alone"); }), "p.xml: no route from 'w0' to 'alone'");
}

TEST(Zones, ABypassHoldsOneWay) {
  auto platform = parse(two_sites);
  EXPECT_EQ(route(*platform, "w1", "e1"), "short");
  EXPECT_EQ(route(*platform, "e1", "w1"), "near wan_DOWN spine link_w1_DOWN");
}

TEST(Xml, OldFilesLoad) {
  auto platform = parse_platform(R"(
    <?xml version='1.0'?>
    <!DOCTYPE platform SYSTEM "simgrid.dtd" [<!ENTITY unused SYSTEM "missing.xml">]>
    <platform version='3'><AS id='a' routing='Full'>
      <host id='h' power='1E9' availability='0.5' state='ON'/><link id='l' bandwidth='8KBps' latency='1E-4'/>
    </AS></platform>)",
                                 "old.xml");
  EXPECT_EQ(platform->hosts()[0].speed, 5e8);
  EXPECT_EQ(platform->links().back().bandwidth, 8000);
}

TEST(Xml, ErrorsNameTheLineAndTheCause) {
  std::string nested;
  for (int i = 0; i < 100; ++i) nested = "<zone id='z" + std::to_string(i) + "'>" + nested + "</zone>";
  const std::string hosts = "<host id='a' speed='1'/><host id='b' speed='1'/>";
  const std::pair<std::string, std::string> cases[] = {
      {"<host id='a' speed='1Gf' speed_file='s.txt'/>", "'speed_file' is not supported"},
      {"<host id='a' speed='1Gf' state='OFF'/>", "failures are not modelled"},
      {"<zone id='z' routing='Vivaldi'/>", "Vivaldi routing is not modelled"},
      {"<link id='l' bandwidth='1' sharing_policy='WIFI'/>", "Wi-Fi links are not modelled"},
      {"<trace id='t' periodicity='1'/>", "<trace>: not supported"},
      {"&hosts;", "entities are not expanded"},
      {"<hots id='a'/>", "did you mean 'host'?"},
      {"<host id='a'/>", "the attribute 'speed' is missing"},
      {"<host id='a' speed='1,5Gf'/>", "decimal comma"},
      {"<host id='a' speed='1' speed='2'/>", "'speed' is given twice"},
      {"<link id='l' bandwidth='0'/>", "bandwidth must be above zero"},
      {"<host id='a' speed='1'></link>", "malformed XML"},
      {hosts + "<route src='a' dst='b'><link_ctn id='x'/></route>", "unknown link 'x'"},
      {hosts + "<route src='a' dst='b'/><route src='b' dst='a'/>", "declared twice"},
      {"<host id='n2' speed='1'/>" + cluster("radical='0-3'"), "'n2' is declared twice"},
      {cluster("radical='2,0-3'"), "'n2' is declared twice"},
      {cluster("radical='3-0'"), "neither a number nor a range"},
      {cluster("radical='0-3' loopback_bandwidth='1'"), "unknown attribute 'loopback_bandwidth'"},
      {cluster("radical='0-3' topology='TORUS' topo_parameters='4,4'"), "needs more hosts than the 4"},
      {cluster("radical='0-99999999999'"), "more than 16777216 hosts"},
      {cluster("radical='0-3' topology='FAT_TREE' topo_parameters='2;2,2;9999,99999;1,1'"),
       "links, which is the limit"},
      {nested, "nested more than 64 deep"},
  };
  for (const auto& [body, cause] : cases)
    EXPECT_THAT(error_of([&] { parse(body); }),
                testing::AllOf(testing::StartsWith("p.xml:2: "), HasSubstr(cause)));
}

TEST(Hostfile, TakesEachSpellingAndALastLineWithNoNewline) {
  std::vector<HostfileEntry> entries = parse_hostfile("a:2\r\n\r\n# spare\n b slots=3 # big\nc", "h", 100);
  ASSERT_EQ(entries.size(), 3);
  EXPECT_THAT(entries[0], testing::FieldsAre("a", 2, 1));
  EXPECT_THAT(entries[1], testing::FieldsAre("b", 3, 4));
  EXPECT_THAT(entries[2], testing::FieldsAre("c", 1, 5));
  EXPECT_EQ(error_of([] { parse_hostfile("a\nb:many", "h", 9); }), "h:2: 'many' is not a number of ranks");
  EXPECT_EQ(error_of([] { parse_hostfile("\n", "h", 9); }), "h: the hostfile names no host");
}

TEST(Hostfile, ExpandsSlurmsLists) {
  auto hosts = [](const char* text, uint32_t ranks = 100) {
    std::string all;
    for (const HostfileEntry& entry : parse_hostfile(text, "h", ranks))
      all += entry.name + ":" + std::to_string(entry.slots) + " ";
    return all;
  };
  EXPECT_EQ(hosts("n[08-10,3]"), "n08:1 n09:1 n10:1 n3:1 ");
  EXPECT_EQ(hosts("r[1-2]n[9-10].ib:2"), "r1n9.ib:2 r1n10.ib:2 r2n9.ib:2 r2n10.ib:2 ");
  EXPECT_EQ(hosts("a,n[1,3], b slots=4 max_slots=8"), "a:4 n1:4 n3:4 b:4 ");
  EXPECT_EQ(hosts("a:2,b : 3,\nc\u00a0slots=4"), "a:2 b:3 c:4 ");
  EXPECT_EQ(hosts("n[1-9999999][1-9999999]:2", 3), "n11:2 n12:2 ");
  // Also on a line that no rank reaches.
  for (std::string line : {"a,4", "a 4", "a;4", "a b", "a,b:4", "a:2 slots=3", "n[1-4", "n[4-1]", "n[a-c]",
                           "n{1..4}", "\"a\"", "slots=4", "a,,b", "4(x2)"})
    EXPECT_THAT(error_of([&] { parse_hostfile("first\n" + line, "h", 1); }), testing::StartsWith("h:2: "))
        << line;
}

}  // namespace
}  // namespace ti
