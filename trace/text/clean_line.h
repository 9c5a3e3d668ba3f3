// The fast path. Nearly every line of a large trace is one of a few actions, in lower case, with single
// spaces and small whole numbers. Such a line is read here in one pass over the buffer, with no test for the
// buffer's end: the zeros that follow it fit no rule, like anything else that is unusual. A line that is
// declined is left untouched for the general parser, which alone reports errors.
#pragma once

#include <array>
#include <charconv>
#include <cstring>

#include "trace/text/rank_state.h"

namespace ti::text {

class CleanLineReader {
 public:
  explicit CleanLineReader(const Communicator& world) : world_(world), ranks_(world.size()) {
    for (size_t code = 0; code < types_.size(); ++code)
      types_[code] = simgrid_datatype(static_cast<int>(code));
  }

  // Until the dialect is known to be the current one, lines that depend on it are declined.
  bool tagged = false;
  bool waits_name_ranks = false;

  bool read(RankState& state, Action& action) const {
    RankLines& lines = state.lines;
    std::string_view unread = lines.window.unread();
    Cursor in{unread.data()};
    uint64_t first = 0;
    if (!in.digits(first) || state.location != nullptr) return false;
    bool numbered = lines.mode == RankLines::Mode::numbered;
    if (!numbered && first != static_cast<uint64_t>(lines.rank)) return false;
    action = {};
    if (!read_action(in, unread.data() + unread.size(), state, action)) return false;
    lines.window.consume(in.at - unread.data());
    state.last_line = action.line = lines.line = numbered ? first : lines.line + 1;
    return true;
  }

 private:
  struct Cursor {
    // Small enough that a count times the size of any basic type is a valid size.
    static constexpr int max_digits = 12;

    bool digits(uint64_t& value) {
      const char* start = at;
      value = 0;
      for (unsigned digit = 0; (digit = *at - '0') < 10; ++at) value = value * 10 + digit;
      return at != start && at - start <= max_digits;
    }

    bool field(uint64_t& value) { return skip(" ") && digits(value); }

    template <size_t size>
    bool skip(const char (&text)[size]) {
      if (std::memcmp(at, text, size - 1) != 0) return false;
      at += size - 1;
      return true;
    }

    bool line_end() { return skip("\n") || skip(" \n") || skip("\r\n"); }

    const char* at;
  };

  bool read_action(Cursor& in, const char* limit, RankState& state, Action& action) const {
    if (in.skip(" irecv")) return read_message(in, state, action, Kind::recv, true);
    if (in.skip(" isend")) return read_message(in, state, action, Kind::send, true);
    if (in.skip(" compute ")) return read_compute(in, limit, action);
    if (in.skip(" recv")) return read_message(in, state, action, Kind::recv, false);
    if (in.skip(" send")) return read_message(in, state, action, Kind::send, false);
    if (in.skip(" waitall")) return read_waitall(in, state, action);
    if (in.skip(" wait")) return read_wait(in, state, action);
    if (in.skip(" allreduce")) return read_allreduce(in, state, action);
    return false;
  }

  // The optional last field.
  bool read_type(Cursor& in, const RankState& state, Side& side) const {
    side.type = state.default_type;
    if (in.line_end()) return true;
    uint64_t code = 0;
    if (!in.field(code) || code >= (tagged ? types_.size() : byte_code + 1)) return false;
    side.type = types_[code];
    return side.type != nullptr && in.line_end();
  }

  [[gnu::always_inline]] bool read_message(Cursor& in, RankState& state, Action& action, Kind kind,
                                           bool nonblocking) const {
    Side& side = kind == Kind::send ? action.send : action.recv;
    uint64_t peer = 0, tag = 0, count = 0;
    if (!tagged || !in.field(peer) || !in.field(tag) || !in.field(count) || !read_type(in, state, side) ||
        peer >= ranks_ || tag > INT32_MAX)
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

  static bool read_compute(Cursor& in, const char* limit, Action& action) {
    action.kind = Kind::compute;
    const char* start = in.at;
    uint64_t whole = 0;
    if (in.digits(whole) && in.line_end()) {
      action.amount = static_cast<double>(whole);
      return true;
    }
    if (in.at == start) return false;
    auto [end, error] = std::from_chars(start, limit, action.amount);
    in.at = end;
    return error == std::errc() && in.line_end();
  }

  bool read_wait(Cursor& in, RankState& state, Action& action) const {
    uint64_t source = 0, destination = 0, tag = 0;
    if (!waits_name_ranks || !in.field(source) || !in.field(destination) || !in.field(tag) ||
        !in.line_end() || (source | destination | tag) > INT32_MAX)
      return false;
    action.kind = Kind::wait_key;
    action.comm = &world_;
    action.recv.peer = static_cast<Rank>(source);
    action.send.peer = static_cast<Rank>(destination);
    action.send.tag = static_cast<int32_t>(tag);
    state.named_requests = true;
    return state.pending.remove(key_named_by(action));
  }

  static bool read_waitall(Cursor& in, RankState& state, Action& action) {
    if (!state.waitall_ends_all || state.named_requests || state.rare_state != nullptr) return false;
    uint64_t listed = 0;
    if (!in.line_end() && !(in.field(listed) && in.line_end() && listed >= state.pending.size()))
      return false;
    action.kind = Kind::wait_all;
    state.pending.clear();
    return true;
  }

  bool read_allreduce(Cursor& in, const RankState& state, Action& action) const {
    uint64_t count = 0, flops = 0;
    if (!in.field(count) || !in.field(flops) || !read_type(in, state, action.send)) return false;
    action.kind = Kind::collective;
    action.collective = Collective::allreduce;
    action.comm = &world_;
    action.send.count = static_cast<int64_t>(count);
    action.amount = static_cast<double>(flops);
    return true;
  }

  const Communicator& world_;
  uint64_t ranks_;
  std::array<const Datatype*, 64> types_{};
};

}  // namespace ti::text
