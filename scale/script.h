// What all ranks with one donor and the same loop lengths do, with their loops folded.
#pragma once

#include "scale/amounts.h"
#include "scale/main_loop.h"
#include "scale/visits.h"

namespace ti::scale {

// What it takes to make both ends of an exchange agree.
struct Treatment {
  bool has_one_tag = false;  // And for a collective, one root.
  Pooling pooling = Pooling::none;
  bool is_carried_over = false;  // Its calls have no peers, and take `Plan::pause`.
};

struct Plan {
  const Structure& structure;
  const Amounts& amounts;
  Grid grid;
  Amounts::Factors factors;
  std::vector<Treatment> treatments;  // By exchange.
  double pause = 0;                   // Seconds.
  double speedup = 1;                 // Of counted work, against the base.

  const Treatment& treatment_of(EndId end) const { return treatments[structure.ends[end].exchange]; }
};

// A donor's leg, for any rank.
struct PlacedLeg {
  enum class Aim : uint8_t { nobody, offset, list, position };

  EndId end = 0;
  Aim aim = Aim::nobody;
  bool is_paired = false;
  int8_t power_of_distance = 0;
  Coordinates offset{};  // With Aim::position, the first is that.
  int32_t tag = 0;
  uint32_t unit = 1;
  double bytes = 0;
};

// All legs of a script with the same peer.
struct Channel {
  PlacedLeg leg;
  uint32_t family = 0;
  uint32_t turn = 0;
  std::array<uint64_t, 3> sums{};  // Their number, and hashes of their tags and of their sizes in order.
};

class Script {
 public:
  struct Step {
    Kind kind = Kind::compute;  // compute, sleep, or anything else for the call.
    Visit visit;
    double seconds = 0;
    double amount = 0;
    double uncounted = 0;
    uint64_t work = 0;
  };
  struct Segment {
    uint32_t first = 0;
    uint32_t end = 0;
    uint64_t turns = 1;
  };

  Script(const Plan& plan, Rank donor_rank, const std::vector<Rank>& turns);
  // Gives the main loop so many more turns, or fewer, and fills in what follows `main_loop`.
  void finish(int64_t more_turns);

  uint32_t family_of(uint32_t call) const;
  std::span<const PlacedLeg> legs_of(uint32_t call) const {
    return {legs_.data() + own.first_leg_of(call), legs_.data() + own.calls[call].legs_end};
  }

  Rank donor;
  const RankCalls& own;
  Visits visits;
  Estimate compute{0, 0, 0};  // Before the main loop changes.
  Estimate bytes{0, 0, 0};
  std::optional<MainLoop> main_loop;

  std::vector<Step> steps;
  std::vector<Segment> segments;
  std::vector<Channel> channels;
  std::vector<double> calls;  // By site.
  double work = 0;
  double carried_calls = 0;

 private:
  struct Piece {
    std::span<const Visit> visits;
    std::vector<Effort> efforts;
  };

  void place_legs();
  bool is_carried_over(uint32_t call) const;
  Effort effort_before(uint32_t call) const;
  uint64_t hash_of_call(const Visit& visit, bool is_exact) const;
  Piece piece_of(uint64_t first, uint64_t end) const;
  std::optional<Piece> usual_turn() const;
  std::vector<Loop> loops_in(const Piece& piece) const;
  void add_folded(const Piece& piece);
  void add_repeated(const Piece& piece, uint64_t turns);
  void add_segment(const Piece& piece, size_t first, size_t end, uint64_t turns);
  void add_to_channels(std::span<const Visit> turn, uint64_t times);

  const Plan& plan_;
  std::vector<PlacedLeg> legs_;
  std::vector<Estimate> leg_bytes_;
  std::map<std::tuple<EndId, uint32_t, uint32_t, Coordinates>, size_t> channel_numbers_;
  std::map<uint64_t, uint64_t> order_weights_;  // Of the next message in each queue.
};

// The bytes of a leg whose peer is `distance` positions away.
int64_t bytes_of(const PlacedLeg& leg, Rank distance);

}  // namespace ti::scale
