// Records wait until the finder has settled them. A loop of equal records becomes a repeat. In what is left,
// a loop of equal shapes becomes a run, which stores only the numbers that differ.
#include "trace/packed/stream_encoder.h"

#include <algorithm>
#include <utility>

#include "trace/packed/bytes.h"
#include "trace/packed/format.h"

namespace ti::packed {
namespace {

// Shorter loops save too little.
constexpr uint64_t fewest_actions_of_loop = 24;
// Every reader holds the table of bodies.
constexpr size_t most_body_bytes = 2 << 20;

bool is_worth_folding(uint64_t length, uint64_t turns) {
  return turns >= 2 && length * turns >= fewest_actions_of_loop;
}

void put_loop_start(std::string& out, uint64_t body, uint64_t turns) {
  for (uint64_t number : {inline_shape, loop_mark, body, turns}) put_unsigned(out, number);
}

}  // namespace

void StreamEncoder::add(uint64_t shape, std::string_view payload) {
  shapes_.push_back(shape);
  payloads_ += payload;
  payload_starts_.push_back(payloads_.size());
  if (in_given_turn_) return;
  uint64_t hash = add_to_hash(0, shape);
  finder_.add(payload.empty() ? hash : add_to_hash(hash, std::hash<std::string_view>()(payload)));
  if (finder_.settled() > written_) put_settled();
}

void StreamEncoder::add_turns(uint64_t turns, const std::function<void()>& add_turn) {
  end_stream();
  in_given_turn_ = true;
  add_turn();
  in_given_turn_ = false;
  put_repeat(shapes_.size(), turns, take_turn({0, shapes_.size(), 1}));
  written_ = shapes_.size();
  end_stream();
}

void StreamEncoder::end_stream() {
  put_loops(finder_.finish());
  uint64_t end = base_ + shapes_.size();
  put_records({written_, end}, out_);
  written_ = end;
  drop_written();
  base_ = written_ = 0;
}

void StreamEncoder::put_loops(const std::vector<Loop>& ended) {
  for (const Loop& loop : ended) {
    if (!is_worth_folding(loop.length, loop.turns)) continue;
    put_repeat(loop.length, loop.turns, open_turn_ ? *std::exchange(open_turn_, {}) : take_turn(loop));
    written_ = loop.end();
  }
}

void StreamEncoder::put_settled() {
  put_loops(finder_.take_ended());
  if (const std::optional<Loop>& open = finder_.open_loop(); !open)
    put_records({written_, finder_.settled()}, out_);
  else if (!open_turn_)
    open_turn_ = take_turn(*open);
  written_ = finder_.settled();
  drop_written();
}

// Writes what comes before the loop, and gives one turn of it.
std::string StreamEncoder::take_turn(const Loop& loop) {
  put_records({written_, loop.first}, out_);
  std::string turn;
  put_records({loop.first, loop.first + loop.length}, turn);
  return turn;
}

void StreamEncoder::put_repeat(uint64_t length, uint64_t turns, const std::string& turn) {
  if (length == 0) return;
  if (is_worth_folding(length, turns)) {
    put_loop_start(out_, no_body, turns);
    put_unsigned(out_, length);
    turns = 1;
  }
  while (turns-- > 0) out_ += turn;
}

void StreamEncoder::put_records(Range range, std::string& out) {
  auto shapes = std::span(shapes_).subspan(range.first - base_, range.end - range.first);
  uint64_t next = range.first;
  auto put_plainly_until = [&](uint64_t end) {
    for (; next < end; ++next) {
      put_unsigned(out, shapes_[next - base_]);
      out += payloads({next, next + 1});
    }
  };
  if (shapes.size() >= fewest_actions_of_loop)
    for (const Loop& loop : find_loops(shapes)) {
      if (!is_worth_folding(loop.length, loop.turns)) continue;
      uint64_t body = number_of_body(shapes.subspan(loop.first, loop.length));
      if (body == no_body) continue;
      put_plainly_until(range.first + loop.first);
      put_loop_start(out, body, loop.turns);
      out += payloads({next, range.first + loop.end()});
      next = range.first + loop.end();
    }
  put_plainly_until(range.end);
}

uint64_t StreamEncoder::number_of_body(std::span<const uint64_t> shapes) {
  std::vector<uint64_t> body(shapes.begin(), shapes.end());
  if (auto known = body_numbers_.find(body); known != body_numbers_.end()) return known->second;
  if (body_table_.size() + body.size() > most_body_bytes || std::ranges::count(body, inline_shape) > 0)
    return no_body;
  put_unsigned(body_table_, body.size());
  for (uint64_t shape : body) put_unsigned(body_table_, shape);
  return body_numbers_.emplace(std::move(body), body_numbers_.size() + 1).first->second;
}

void StreamEncoder::put_bodies(std::string& out) const {
  put_unsigned(out, body_numbers_.size());
  out += body_table_;
}

std::string_view StreamEncoder::payloads(Range range) const {
  size_t start = payload_starts_[range.first - base_];
  return std::string_view(payloads_).substr(start, payload_starts_[range.end - base_] - start);
}

void StreamEncoder::drop_written() {
  auto count = static_cast<ptrdiff_t>(written_ - base_);
  size_t bytes = payload_starts_[count];
  shapes_.erase(shapes_.begin(), shapes_.begin() + count);
  payload_starts_.erase(payload_starts_.begin(), payload_starts_.begin() + count);
  for (size_t& start : payload_starts_) start -= bytes;
  payloads_.erase(0, bytes);
  base_ = written_;
}

}  // namespace ti::packed
