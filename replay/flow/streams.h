// Rendezvous over a byte stream such as TCP, for protocols that have a send buffer.
//
// The request, the answer and the data each cross the connection, with the latencies that protocol.h gives
// them, in single file with whatever else is on it. So an answer can be stuck behind the other direction's
// data, and an exchange then takes twice as long. That depends on when a rank reads a request, which it does
// only while it is blocked. One that has read it answers in the receive call, ahead of its own request; the
// peer then starts its data before it answers in turn.
//
// The data goes in pieces of the buffer's size, and the send is complete once the last is in the buffer.
#pragma once

#include <cmath>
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

  void matched(Post* send, double now) {
    send->ready = now;
    const Stream& stream = streams_.at(send);
    if (stream.leg != Leg::asked) return;
    Receiver& receiver = receivers_[send->destination];
    receiver.last_blocked >= stream.asked_at ? answer(send) : receiver.unread.push_back(send);
  }

  void flow_ended(Post* send, const engine::Lane& receiver, double now) {
    Stream& stream = streams_.at(send);
    if (stream.leg == Leg::data && stream.pieces == 0) return deliver(send, now);
    if (stream.leg != Leg::request) {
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
    stream.leg == Leg::answer ? begin_data(send, stream, now) : send_piece(send, stream, 0, now);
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
  static constexpr double window_bytes = 15000;  // TCP starts with ten packets.

  enum class Leg : uint8_t { request, asked, answer, data };

  struct Stream {
    Leg leg = Leg::request;
    int pieces = 0;  // Yet to be sent.
    double piece_bytes = 0;
    Crossings crossings;
    double wait = 0;
    double asked_at = 0;
    std::vector<Post*> answers_behind;  // Sends in the other direction.
  };

  struct Receiver {
    double last_blocked = -1;
    std::vector<Post*> unread;  // Matched requests that it has yet to answer.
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
    if (auto ahead = latest_data_.find(pair_of(back)); ahead != latest_data_.end())
      return streams_.at(ahead->second).answers_behind.push_back(send);
    model_.launch(send, back, signal_bytes, stream.crossings.signal);
  }

  // Real transfers never end at one instant, as TCP shares a link window by window, and that decides who
  // reads a request first. So on a machine with any noise, each is up to a window longer or shorter.
  double blurred(double bytes) {
    if (model_.settings.jitter == 0) return bytes;
    uint64_t bits = random_bits(model_.job.scenario.options.jitter_seed, transfers_++);
    return bytes + std::min(bytes / 16, window_bytes) * (std::ldexp(static_cast<double>(bits), -63) - 1);
  }

  void begin_data(Post* send, Stream& stream, double now) {
    double buffer = model_.protocol_of(*send).send_buffer;
    double pieces = std::clamp(std::ceil(static_cast<double>(send->bytes) / buffer), 1.0, most_pieces);
    stream.leg = Leg::data;
    latest_data_[pair_of({send->source, send->destination})] = send;
    stream.pieces = static_cast<int>(pieces);
    stream.piece_bytes = blurred(model_.bytes_to_carry(send, stream.crossings.data)) / pieces;
    Post* recv = send->partner;
    recv->ready = send->ready;
    recv->wire = send->wire;
    // Any time beyond the crossings was spent in a queue, and counts as contention.
    recv->latency = std::min(stream.wait + 2 * stream.crossings.signal + stream.crossings.data,
                             now + stream.crossings.data - send->ready);
    send_piece(send, stream, stream.crossings.data, now);
  }

  void send_piece(Post* send, Stream& stream, double latency, double now) {
    model_.launch(send, {send->source, send->destination}, stream.piece_bytes, latency);
    if (--stream.pieces > 0 || send->is(engine::trait::complete)) return;
    send->latency = std::min(send->partner->latency, now - send->ready);
    send->wire = std::min(send->wire, now - send->ready - send->latency);
    model_.posts.complete(send, now);
  }

  void deliver(Post* send, double now) {
    Way way{send->source, send->destination};
    for (Post* answered : streams_.at(send).answers_behind) model_.launch(answered, way, signal_bytes, 0);
    if (auto latest = latest_data_.find(pair_of(way)); latest != latest_data_.end() && latest->second == send)
      latest_data_.erase(latest);
    streams_.erase(send);
    model_.leave_buckets(*send);
    model_.posts.complete(send->partner, now);
    model_.posts.let_go(send->partner);
    model_.posts.let_go(send);
  }

  Model& model_;
  uint64_t transfers_ = 0;
  std::vector<Receiver> receivers_;
  std::unordered_map<const Post*, Stream> streams_;
  std::unordered_map<uint64_t, const Post*> latest_data_;  // By way, while it is under way.
};

}  // namespace ti::flow
