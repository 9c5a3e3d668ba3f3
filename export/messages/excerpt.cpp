// A part of a run as a trace of its own. Which calls it holds, only a replay can tell; and a collective or a
// message that reaches outside it could not be replayed. So it is built from the timeline's events. No send
// blocks, and all else keeps its order in time, so it cannot deadlock.

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "export/messages/flatten.h"
#include "export/viewers/events.h"
#include "replay/compute_rule.h"

namespace ti::messages {
namespace {

using viewers::Event;

class Excerpt {
 public:
  Excerpt(const ExportJob& job, Sink& sink)
      : job_(job), sink_(sink), compute_(job.trace.info(), job.scenario) {}

  void write(const Event& event) {
    turn_to(event.rank);
    if (event.type == Event::enter && !event.is_call) {
      double begin = std::max(job_.selection.since, static_cast<double>(event.time) * 1e-9);
      sink_.compute(
          std::max(0.0, std::min(job_.selection.until, static_cast<double>(event.end) * 1e-9) - begin));
    }
    if (event.type <= Event::enter || event.is_collective) return;
    Message message{event.type == Event::departure,
                    {event.peer, static_cast<int32_t>(event.id % INT32_MAX), event.bytes}};
    if (event.type == Event::departure)
      sends_.push_back(sink_.post(message));
    else if (event.type == Event::request && event.traffic != Traffic::one_sided)
      receives_[event.id] = sink_.post(message);
    else if (event.type == Event::arrival && receives_.contains(event.id))
      sink_.wait({receives_.extract(event.id).mapped()});
    else if (event.type == Event::arrival)
      sink_.transfer(message);
  }

  void turn_to(Rank rank) {
    while (rank_ < rank) {
      if (rank_ >= 0) {
        sink_.wait(std::exchange(sends_, {}));
        sink_.pass({.kind = Kind::finalize});
        sink_.end_rank();
      }
      if (++rank_ == job_.trace.info().ranks) return;
      sink_.start_rank(rank_, compute_.speed_of(rank_));
      sink_.pass({.kind = Kind::init});
    }
  }

 private:
  const ExportJob& job_;
  Sink& sink_;
  ComputeRule compute_;
  Rank rank_ = -1;
  Handles sends_;
  std::unordered_map<uint64_t, Handle> receives_;
};

}  // namespace

void flatten_excerpt(ExportJob job, Sink& sink) {
  job.collective_arrows = true;
  Excerpt excerpt(job, sink);
  viewers::collect_events(job, viewers::Order::by_rank).sorted.drain([&](const Event& event) {
    excerpt.write(event);
  });
  excerpt.turn_to(job.trace.info().ranks);
  job.warnings.add(
      "a part of a run keeps only its compute and the messages with both ends in it; no send blocks, and "
      "collectives become their messages");
}

}  // namespace ti::messages
