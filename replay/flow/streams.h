// Rendezvous over a byte stream such as TCP, for protocols that have a send buffer.
//
// The request, the answer and the data each cross the connection, with the latencies that protocol.h gives
// them, in single file with whatever else is on it. So an answer can be stuck behind the other direction's
// data, and an exchange then takes twice as long. That depends on when a rank reads a request, which it does
// only while it is blocked. One that has read it answers in the receive call, ahead of its own request; the
// peer then starts its data before it answers in turn.
//
// A sender that attends keeps the buffer full, and its send is complete once the last byte is in there. A
// long eager message is *pushed*: it is such data with no request.
//
// While a receiver does not read, TCP holds back its acknowledgements, so only a *window* of the data gets
// through. The rest waits for the receiver, or for the acknowledgement's timer. Each such stall widens that
// connection's window.
#pragma once

#include <cmath>
#include <deque>
#include <unordered_map>
#include <vector>

#include "replay/engine/part.h"
#include "replay/flow/connections.h"
#include "support/random.h"

namespace ti::flow {

template <class Model>
class Streams {
 public:
  using Post = engine::Post;

  Streams(Model& model, const Settings& settings, Rank ranks) : model_(model) {
    if (settings.network.send_buffer > 0 || (settings.within_host && settings.within_host->send_buffer > 0))
      receivers_.resize(ranks);
  }

  bool in_use() const { return !receivers_.empty(); }
  bool carries(const Post* send) const { return in_use() && streams_.contains(send); }

  // `wait` is the time that connecting takes.
  void request(Post* send, const Crossings& crossings, double wait) {
    streams_[send] = {.crossings = crossings, .wait = wait};
    model_.launch(send, {send->source, send->destination}, signal_bytes, wait + crossings.signal);
  }

  // For a message that needs no answer. If the buffer has no room, it waits for what is ahead, and then for
  // its sender.
  void push(Post* send, const Crossings& crossings, double wait, double now) {
    send->ready = now;
    Stream& stream = streams_[send] = {.leg = Leg::answer, .crossings = {.data = wait + crossings.eager}};
    Connection& connection = connection_of(send);
    bool has_room =
        connection.buffered + static_cast<double>(send->bytes) <= model_.protocol_of(*send).send_buffer;
    if (connection.latest == nullptr || (has_room && streams_.at(connection.latest).leg == Leg::data))
      return begin_data(send, stream, now);
    streams_.at(std::exchange(connection.latest, send)).behind = send;
  }

  void matched(Post* send, double now) {
    const Stream& stream = streams_.at(send);
    if (stream.leg == Leg::arrived) return deliver(send);
    if (send->is(engine::trait::streamed)) return;
    send->ready = now;
    if (stream.leg != Leg::asked) return;
    Receiver& receiver = receivers_[send->destination];
    receiver.last_blocked >= stream.asked_at ? answer(send) : receiver.unread.push_back(send);
  }

  void flow_ended(Post* send, const engine::Lane& receiver, double now) {
    Stream& stream = streams_.at(send);
    if (stream.held_bytes > 0) {
      if (model_.attends(send->destination, *send)) return release(send, stream);
      receivers_[send->destination].stalled.push_back(send);
      stream.timeout = now + acknowledgement_delay;
      timeouts_.emplace_back(stream.timeout, send);
      return;
    }
    if (stream.leg == Leg::data) return piece_ended(send, stream, now);
    if (stream.leg == Leg::answer) {
      if (model_.is_attended_by(send->source, send, now)) go_on(send, now);
      return;
    }
    stream.leg = Leg::asked;
    stream.asked_at = now;
    if (send->partner == nullptr) return;
    receiver.activity == Activity::overhead ? receivers_[send->destination].unread.push_back(send)
                                            : answer_if_attended(send);
  }

  // The rank that the stream's next leg needs is inside MPI.
  void go_on(Post* send, double now) {
    Stream& stream = streams_.at(send);
    if (stream.leg == Leg::asked) return answer(send);
    stream.leg == Leg::answer ? begin_data(send, stream, now) : write(send, stream, 0, now);
  }

  // The rank looks at the network.
  void read(Rank rank) {
    for (Post* send : std::exchange(receivers_[rank].stalled, {})) widen_and_release(send);
  }

  double next_timeout() const { return timeouts_.empty() ? engine::never : timeouts_.front().first; }
  void time_out(double horizon) {
    for (; next_timeout() < horizon; timeouts_.pop_front()) {
      auto [time, send] = timeouts_.front();
      if (auto found = streams_.find(send); found == streams_.end() || found->second.timeout != time)
        continue;
      std::erase(receivers_[send->destination].stalled, send);
      widen_and_release(send);
    }
  }

  void woke(Rank rank, double now) { receivers_[rank].last_blocked = now; }

  // The rank blocks, computes or ends.
  void left_its_calls(Rank rank) {
    for (Post* send : receivers_[rank].unread) answer_if_attended(send);
    receivers_[rank].unread.clear();
  }

 private:
  // The calibrated latency holds their time on the wire; as flows they only keep their place in the file.
  static constexpr double signal_bytes = 1e-6;
  static constexpr double most_pieces = 64;
  static constexpr double ten_packets = 15000;           // TCP's first window.
  static constexpr double acknowledgement_delay = 0.04;  // Linux's least.
  static constexpr double widening = 1.25;               // As measured on Linux.

  enum class Leg : uint8_t { request, asked, answer, data, arrived };

  struct Stream {
    Leg leg = Leg::request;
    // Of its data, each at most the one before. The links carry it in pieces.
    double total = 0;
    double written = 0;
    double launched = 0;
    double arrived = 0;
    double buffer = 0;
    bool awaits_sender = false;
    Crossings crossings;
    double wait = 0;
    double asked_at = 0;
    double unread_bytes = 0;  // Sent while the receiver was away.
    double held_bytes = 0;    // Of the piece at hand, beyond the window.
    double timeout = 0;
    double latency = 0;  // These two are for its receive, as in Message.
    double wire = 0;
    std::vector<Post*> answers_behind;  // Sends in the other direction.
    Post* behind = nullptr;             // A pushed one, that waits for room.
  };

  // In one direction.
  struct Connection {
    const Post* latest = nullptr;  // Whose data is under way, or waits for room.
    double buffered = 0;           // The bytes of all that are under way.
    double window = 0;
  };

  struct Receiver {
    double last_blocked = -1;
    std::vector<Post*> unread;  // Matched requests that it has yet to answer.
    std::vector<Post*> stalled;
  };

  // A request right behind a message's last bytes is read with them.
  void answer_if_attended(Post* send) {
    double last_read = receivers_[send->destination].last_blocked + model_.settings.precision;
    if (last_read >= streams_.at(send).asked_at || model_.is_attended_by(send->destination, send, 0))
      answer(send);
  }

  void answer(Post* send) {
    Stream& stream = streams_.at(send);
    stream.leg = Leg::answer;
    Way back{send->destination, send->source};
    // The library has queued all of that message, and not only what the buffer holds.
    if (auto found = connections_.find(pair_of(back));
        found != connections_.end() && found->second.latest != nullptr)
      return streams_.at(found->second.latest).answers_behind.push_back(send);
    model_.launch(send, back, signal_bytes, stream.crossings.signal);
  }

  // Real transfers never end at one instant, as TCP shares a link window by window, and that decides who
  // reads a request first. So on a machine with any noise, each is up to a window longer or shorter.
  double blurred(double bytes) {
    if (model_.settings.jitter == 0) return bytes;
    uint64_t bits = random_bits(model_.job.scenario.options.jitter_seed, transfers_++);
    return bytes + std::min(bytes / 16, ten_packets) * (std::ldexp(static_cast<double>(bits), -63) - 1);
  }

  void begin_data(Post* send, Stream& stream, double now) {
    stream.leg = Leg::data;
    Connection& connection = connection_of(send);
    if (stream.behind == nullptr) connection.latest = send;
    connection.buffered += static_cast<double>(send->bytes);
    stream.total = blurred(model_.bytes_to_carry(send, stream.crossings.data));
    stream.buffer =
        stream.total *
        std::max(model_.protocol_of(*send).send_buffer / static_cast<double>(send->bytes), 1 / most_pieces);
    stream.wire = send->wire;
    // Any time beyond the crossings was spent in a queue, and counts as contention.
    stream.latency = std::min(stream.wait + 2 * stream.crossings.signal + stream.crossings.data,
                              now + stream.crossings.data - send->ready);
    write(send, stream, stream.crossings.data, now);
  }

  // A piece ends where the buffer runs dry, or where the rest fits in it.
  void send_piece(Post* send, Stream& stream, double latency) {
    if (stream.launched > stream.arrived || stream.launched == stream.written) return;
    stream.launched = stream.written < stream.total && stream.arrived < stream.total - stream.buffer
                          ? std::min(stream.written, stream.total - stream.buffer)
                          : stream.written;
    send_within_window(send, stream, stream.launched - stream.arrived, latency);
  }

  void piece_ended(Post* send, Stream& stream, double now) {
    stream.arrived = stream.launched;
    if (stream.arrived == stream.total) return arrive(send, now);
    if (stream.written < stream.total && !stream.awaits_sender) {
      if (model_.is_attended_by(send->source, send, now)) return write(send, stream, 0, now);
      stream.awaits_sender = true;
    }
    send_piece(send, stream, 0);
  }

  void write(Post* send, Stream& stream, double latency, double now) {
    stream.awaits_sender = false;
    stream.written = stream.arrived >= stream.total - stream.buffer
                         ? stream.total
                         : std::min(stream.arrived + stream.buffer, stream.total);
    send_piece(send, stream, latency);
    if (stream.written < stream.total || send->is(engine::trait::complete)) return;
    send->latency = std::min(stream.latency, now - send->ready);
    send->wire = std::min(send->wire, now - send->ready - send->latency);
    model_.posts.complete(send, now);
  }

  Connection& connection_of(const Post* send) {
    Connection fresh{.window = model_.protocol_of(*send).receive_window};
    return connections_.try_emplace(pair_of({send->source, send->destination}), fresh).first->second;
  }

  void send_within_window(Post* send, Stream& stream, double bytes, double latency) {
    // One that is in a call will block or answer in a moment.
    bool is_away = model_.protocol_of(*send).receive_window > 0 &&
                   !model_.attends(send->destination, *send) &&
                   model_.lanes.of(send->destination).activity != Activity::overhead;
    if (!is_away) stream.unread_bytes = 0;
    double sent =
        is_away ? std::min(bytes, std::max(connection_of(send).window - stream.unread_bytes, signal_bytes))
                : bytes;
    stream.unread_bytes += is_away ? sent : 0;
    stream.held_bytes = bytes - sent;
    model_.launch(send, {send->source, send->destination}, sent, latency);
  }

  void release(Post* send, Stream& stream) {
    stream.unread_bytes = stream.timeout = 0;
    send_within_window(send, stream, stream.held_bytes, 0);
  }

  void widen_and_release(Post* send) {
    connection_of(send).window *= widening;
    release(send, streams_.at(send));
  }

  void arrive(Post* send, double now) {
    Way way{send->source, send->destination};
    for (Post* answered : streams_.at(send).answers_behind) model_.launch(answered, way, signal_bytes, 0);
    Connection& connection = connection_of(send);
    if (connection.latest == send) connection.latest = nullptr;
    connection.buffered -= static_cast<double>(send->bytes);
    // Memory should follow the messages under way, and not all pairs that ever talked.
    if (connection.buffered == 0 && connection.latest == nullptr &&
        connection.window == model_.protocol_of(*send).receive_window)
      connections_.erase(pair_of(way));
    model_.leave_buckets(*send);
    streams_.at(send).leg = Leg::arrived;
    send->arrival = now;
    if (Post* next = streams_.at(send).behind;
        next != nullptr && model_.is_attended_by(next->source, next, now))
      go_on(next, now);
    if (send->partner != nullptr) deliver(send);
  }

  void deliver(Post* send) {
    Stream stream = std::move(streams_.extract(send).mapped());
    std::tie(send->partner->ready, send->partner->latency, send->partner->wire) =
        std::tie(send->ready, stream.latency, stream.wire);
    // Its receiver copies it out, as any eager message.
    if (send->is(engine::trait::streamed)) send->partner->traits |= engine::trait::eager;
    model_.posts.complete(send->partner, send->arrival);
    model_.posts.let_go(send->partner);
    model_.posts.let_go(send);
  }

  Model& model_;
  uint64_t transfers_ = 0;
  std::vector<Receiver> receivers_;
  std::unordered_map<const Post*, Stream> streams_;
  std::unordered_map<uint64_t, Connection> connections_;  // By way.
  std::deque<std::pair<double, Post*>> timeouts_;
};

}  // namespace ti::flow
