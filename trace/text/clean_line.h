// The fast path. Nearly every line of a large trace is one of a few actions, in lower case, with single
// spaces and small whole numbers. Such a line is read here in one pass over the buffer, a word at a time,
// with no test for the buffer's end: the zeros that follow it fit no rule, like anything else that is
// unusual. A line that is declined is left untouched for the general parser, which alone reports errors.
//
// Everything is inlined into one function, so that the cursor stays in a register.
#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "trace/text/rank_state.h"

namespace ti::text {

class CleanCursor {
 public:
  explicit CleanCursor(const char* start) : at(start) {}

  [[gnu::always_inline]] uint64_t word() const {
    static_assert(std::endian::native == std::endian::little);
    uint64_t bytes = 0;
    std::memcpy(&bytes, at, sizeof bytes);
    return bytes;
  }

  template <size_t size>
  [[gnu::always_inline]] bool skip(const char (&text)[size]) {
    if (std::memcmp(at, text, size - 1) != 0) return false;
    at += size - 1;
    return true;
  }

  // A space and a number that is likely to have one digit.
  [[gnu::always_inline]] bool small_field(uint64_t& value) { return skip(" ") && digit_by_digit(value); }
  [[gnu::always_inline]] bool field(uint64_t& value) { return skip(" ") && number(value); }
  [[gnu::always_inline]] bool line_end() { return skip("\n") || skip(" \n") || skip("\r\n"); }

  // Up to seven digits take no branch that depends on how many they are.
  [[gnu::always_inline]] bool number(uint64_t& value) {
    uint64_t digits = word() ^ 0x3030303030303030;
    uint64_t others = ((digits + 0x7676767676767676) | digits) & 0x8080808080808080;
    int bits = std::countr_zero(others) & ~7;
    if (bits == 0 || others == 0) [[unlikely]]
      return digit_by_digit(value);
    at += bits / 8;
    // Pairs of digits, then fours, then all eight.
    digits = ((digits << (64 - bits)) * (10 * 0x100 + 1) >> 8) & 0x00ff00ff00ff00ff;
    digits = (digits * (100 * 0x10000 + 1) >> 16) & 0x0000ffff0000ffff;
    value = digits * (10000 * 0x100000000 + 1) >> 32;
    return true;
  }

  const char* at;

 private:
  // Few enough that a count times the size of any basic type is a valid size.
  static constexpr int max_digits = 12;

  [[gnu::always_inline]] unsigned digit() const { return static_cast<unsigned char>(*at) - '0'; }

  [[gnu::always_inline]] bool digit_by_digit(uint64_t& value) {
    if ((value = digit()) > 9) return false;
    const char* start = at++;
    if (digit() > 9) return true;
    for (; digit() <= 9; ++at) value = value * 10 + digit();
    return at - start <= max_digits;
  }
};

class CleanLineReader {
 public:
  explicit CleanLineReader(const Communicator& world) : world_(world), ranks_(world.size()) {
    for (size_t code = 0; code < types_.size(); ++code)
      types_[code] = simgrid_datatype(static_cast<int>(code));
  }

  // Until the dialect is known to be the current one, lines that depend on it are declined.
  bool tagged = false;
  bool waits_name_ranks = false;

  // Once the rank's lines are open.
  static void prepare(RankState& state) {
    char digits[sizeof state.prefix] = {};
    auto [end, error] = std::to_chars(digits, std::end(digits) - 1, state.lines.rank);
    if (error != std::errc() || state.lines.mode == RankLines::Mode::numbered) return;
    std::memcpy(&state.prefix, digits, sizeof digits);
    state.prefix_size = end - digits;
  }

  [[gnu::always_inline]] bool read(RankState& state, Action& action) const {
    RankLines& lines = state.lines;
    const char* start = lines.window.unread().data();
    __builtin_prefetch(start + 192);  // A rank's buffer has gone cold by the time that its turn comes.
    CleanCursor in(start);
    uint64_t line = lines.line + 1;
    if (state.prefix_size != 0) {
      if ((in.word() ^ state.prefix) << (64 - 8 * state.prefix_size) != 0) return false;
      in.at += state.prefix_size;
    } else if (lines.mode != RankLines::Mode::numbered || !in.number(line)) {
      return false;
    }
    if (state.location != nullptr) return false;
    action = {};
    if (!read_action(in, state, action)) return false;
    lines.window.consume(in.at - start);
    state.last_line = action.line = lines.line = line;
    return true;
  }

 private:
  [[gnu::always_inline]] bool read_action(CleanCursor& in, RankState& state, Action& action) const {
    switch (in.at[1]) {
      case 'i':
        if (in.skip(" irecv")) return read_message<Kind::recv, true>(in, state, action);
        if (in.skip(" isend")) return read_message<Kind::send, true>(in, state, action);
        return in.skip(" init") && in.line_end() && (state.initialized = true);
      case 'c': return in.skip(" compute ") && read_compute(in, state, action);
      case 'r': return in.skip(" recv") && read_message<Kind::recv, false>(in, state, action);
      case 's': return in.skip(" send") && read_message<Kind::send, false>(in, state, action);
      case 'w':
        if (in.skip(" waitall")) return read_waitall(in, state, action);
        return in.skip(" wait") && read_wait(in, state, action);
      case 'a': return in.skip(" allreduce") && read_allreduce(in, state, action);
      case 'f':
        action.kind = Kind::finalize;
        return in.skip(" finalize") && in.line_end() && (state.finalized = true);
      default: return false;
    }
  }

  // The optional last field.
  [[gnu::always_inline]] bool read_type(CleanCursor& in, const RankState& state, Side& side) const {
    uint64_t code = 0;
    const char* start = in.at;
    if (!in.small_field(code)) {
      in.at = start;
      side.type = state.default_type;
      return in.line_end();
    }
    if (code > byte_code && (!tagged || code >= types_.size() || types_[code] == nullptr)) return false;
    side.type = types_[code];
    return in.line_end();
  }

  template <Kind kind, bool nonblocking>
  [[gnu::always_inline]] bool read_message(CleanCursor& in, RankState& state, Action& action) const {
    Side& side = kind == Kind::send ? action.send : action.recv;
    uint64_t peer = 0, tag = 0, count = 0;
    if (!tagged || !in.field(peer) || peer >= ranks_ || !in.small_field(tag) || tag > INT32_MAX ||
        !in.field(count) || !read_type(in, state, side))
      return false;
    action.kind = kind;
    action.comm = &world_;
    side.peer = static_cast<Rank>(peer);
    side.tag = static_cast<int32_t>(tag);
    side.count = static_cast<int64_t>(count);
    if (!nonblocking) return true;
    action.flags = flag::nonblocking;
    Rank rank = state.lines.rank;
    state.pending.add(kind == Kind::send ? RequestKey{rank, side.peer, side.tag}
                                         : RequestKey{side.peer, rank, side.tag});
    return true;
  }

  [[gnu::always_inline]] static bool read_compute(CleanCursor& in, const RankState& state, Action& action) {
    action.kind = Kind::compute;
    const char* start = in.at;
    uint64_t whole = 0;
    if (in.number(whole) && in.line_end()) {
      action.amount = static_cast<double>(static_cast<int64_t>(whole));
      return true;
    }
    if (in.at == start) return false;
    std::string_view unread = state.lines.window.unread();
    auto [end, error] = std::from_chars(start, unread.data() + unread.size(), action.amount);
    in.at = end;
    return error == std::errc() && in.line_end();
  }

  [[gnu::always_inline]] bool read_wait(CleanCursor& in, RankState& state, Action& action) const {
    uint64_t source = 0, destination = 0, tag = 0;
    if (!waits_name_ranks || !in.field(source) || !in.field(destination) || !in.small_field(tag) ||
        !in.line_end() || (source | destination | tag) > INT32_MAX)
      return false;
    RequestKey key{static_cast<Rank>(source), static_cast<Rank>(destination), static_cast<int32_t>(tag)};
    action.kind = Kind::wait_key;
    action.comm = &world_;
    action.recv.peer = key.source;
    action.send.peer = key.destination;
    action.send.tag = key.tag;
    state.named_requests = true;
    return state.pending.remove(key);
  }

  [[gnu::always_inline]] static bool read_waitall(CleanCursor& in, RankState& state, Action& action) {
    if (!state.has_only_plain_waitalls() || state.rare_state != nullptr) return false;
    uint64_t listed = 0;
    if (!in.line_end() && !(in.small_field(listed) && in.line_end() && listed >= state.pending.size()))
      return false;
    action.kind = Kind::wait_all;
    state.pending.clear();
    return true;
  }

  [[gnu::always_inline]] bool read_allreduce(CleanCursor& in, const RankState& state, Action& action) const {
    uint64_t count = 0, flops = 0;
    if (!in.small_field(count) || !in.small_field(flops) || !read_type(in, state, action.send)) return false;
    action.kind = Kind::collective;
    action.collective = Collective::allreduce;
    action.comm = &world_;
    action.send.count = static_cast<int64_t>(count);
    action.amount = static_cast<double>(static_cast<int64_t>(flops));
    return true;
  }

  const Communicator& world_;
  uint64_t ranks_;
  std::array<const Datatype*, 64> types_{};
};

}  // namespace ti::text
