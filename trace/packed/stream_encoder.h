// Turns one rank's records into its stream, with the loops among them folded.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace/loops.h"

namespace ti::packed {

class StreamEncoder {
 public:
  // The streams are appended to `out`.
  explicit StreamEncoder(std::string& out) : out_(out) {}

  void add(uint64_t shape, std::string_view payload);
  // The records that `add_turn` adds happen `turns` times.
  void add_turns(uint64_t turns, const std::function<void()>& add_turn);
  void end_stream();

  void put_bodies(std::string& out) const;

 private:
  // Part of the records that wait, by their numbers since the finder started.
  struct Range {
    uint64_t first;
    uint64_t end;
  };

  void put_loops(const std::vector<Loop>& ended);
  void put_settled();
  std::string take_turn(const Loop& loop);
  void put_repeat(uint64_t length, uint64_t turns, const std::string& turn);
  void put_records(Range range, std::string& out);
  uint64_t number_of_body(std::span<const uint64_t> shapes);
  std::string_view payloads(Range range) const;
  void drop_written();

  std::string& out_;
  LoopFinder finder_;
  bool in_given_turn_ = false;

  // The records from number base_ on. Those before written_ are done with.
  uint64_t base_ = 0;
  uint64_t written_ = 0;
  std::vector<uint64_t> shapes_;
  std::vector<size_t> payload_starts_ = {0};
  std::string payloads_;
  std::optional<std::string> open_turn_;  // Of the finder's open loop.

  std::map<std::vector<uint64_t>, uint64_t> body_numbers_;
  std::string body_table_;
};

}  // namespace ti::packed
