// Takes sends to the part that has their receivers, and the answers back, in batches.
#pragma once

#include <tsl/robin_map.h>

#include "replay/engine/part.h"
#include "replay/loggp/exchange.h"
#include "replay/loggp/split.h"

namespace ti::loggp {

class Mail {
 public:
  using Post = engine::Post;

  // `exchange` is null if there is only one part.
  Mail(engine::Part& part, const Split& split, Exchange* exchange)
      : part_(part), split_(split), exchange_(exchange), outboxes_(split.parts()) {}

  // The receiver's part goes on with a copy.
  void forward(Post* send) {
    add(send->destination,
        {send, send->site, send->context, send->bytes, send->posted, send->arrival, send->latency, send->wire,
         send->source, send->destination, send->tag, send->line, send->traits, send->type});
    if (send->is(engine::trait::detached)) part_.posts.let_go(send);
  }

  // Completes the original of a copy that its sender waits for.
  void answer(Post* copy, double arrival) {
    auto original = originals_.find(copy);
    add(copy->source, {.original = original->second, .ready = copy->ready, .arrival = arrival});
    originals_.erase(original);
  }

  bool has_unsent() const { return has_unsent_; }

  void send() {
    if (!std::exchange(has_unsent_, false)) return;
    for (int part = 0; part < std::ssize(outboxes_); ++part)
      if (!outboxes_[part].empty()) exchange_->send(part, outboxes_[part]);
  }

  // Calls `visit` with a copy of each send that has come. False if nothing has.
  template <class Visit>
  bool receive(Visit visit) {
    inbox_.clear();
    if (!exchange_->receive(inbox_)) return false;
    for (const Packet& packet : inbox_) {
      if ((packet.traits & engine::trait::is_send) != 0) {
        visit(copy_of(packet));
        continue;
      }
      packet.original->ready = packet.ready;
      part_.posts.complete(packet.original, packet.arrival);
      part_.posts.let_go(packet.original);
    }
    return true;
  }

 private:
  static constexpr size_t batch_size = 256;

  struct Mix {
    size_t operator()(const Post* post) const {
      return reinterpret_cast<uintptr_t>(post) * 0x9e3779b97f4a7c15 >> 32;
    }
  };

  void add(Rank rank, const Packet& packet) {
    int part = split_.part_of(rank);
    outboxes_[part].push_back(packet);
    has_unsent_ = true;
    if (outboxes_[part].size() >= batch_size) exchange_->send(part, outboxes_[part]);
  }

  Post* copy_of(const Packet& packet) {
    Post* send = part_.posts.allocate();
    *send = {};
    send->address(packet.source, true, {packet.context, packet.destination, packet.tag});
    send->bytes = packet.bytes;
    send->traits = packet.traits;
    send->type = packet.type;
    send->holders = 1;
    send->line = packet.line;
    send->posted = send->ready = packet.ready;
    send->latency = packet.latency;
    send->wire = packet.wire;
    send->arrival = packet.arrival;
    // A site's address means nothing in another process.
    if (part_.job.control.processes == nullptr) send->site = packet.site;
    if (!send->is(engine::trait::detached)) originals_[send] = packet.original;
    return send;
  }

  engine::Part& part_;
  Split split_;
  Exchange* exchange_;
  std::vector<std::vector<Packet>> outboxes_;
  std::vector<Packet> inbox_;
  bool has_unsent_ = false;
  tsl::robin_map<Post*, Post*, Mix> originals_;  // By their copies.
};

}  // namespace ti::loggp
