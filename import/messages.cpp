// Pairs each send with its receive, by MPI's rule of order, to find the ends that the trace lacks.

#include <deque>
#include <numeric>
#include <tuple>

#include "import/steps.h"

namespace ti::foreign {
namespace {

// Of one envelope. No run has so many under way, so beyond that the other ends are missing.
constexpr size_t most_unpaired = 1 << 16;

constexpr char no_receive[] =
    "the trace does not say where a message was received; assumed in the first wait after its send that "
    "lacks one";
constexpr char no_send[] = "the trace has no send for a message that was received; the receive is left out";

class Pairing {
 public:
  explicit Pairing(Run& run) : run_(run) {}

  void add(const Record& end) {
    bool sends = end.type == Record::Type::send;
    Envelope envelope{end.meeting, end.comm, sends ? end.rank : end.peer, sends ? end.peer : end.rank,
                      end.tag};
    if (envelope != envelope_) finish();
    envelope_ = envelope;
    (sends ? sends_ : receives_).push_back(end);
    while (!sends_.empty() && !receives_.empty()) {
      // EZTrace lacks most nonblocking receives, and only its size shows that a message went to one of those.
      if (run_.tracer == Tracer::eztrace && sends_[0].bytes != receives_[0].bytes)
        make_up_receive();
      else
        pair();
    }
    if (sends_.size() > most_unpaired) make_up_receive();
    if (receives_.size() > most_unpaired) drop_receive();
  }

  void finish() {
    while (!sends_.empty()) make_up_receive();
    while (!receives_.empty()) drop_receive();
  }

 private:
  using Envelope = std::tuple<uint64_t, const Communicator*, Rank, Rank, int32_t>;

  static Record take(std::deque<Record>& ends) {
    Record first = ends.front();
    ends.pop_front();
    return first;
  }

  void pair() {
    Record send = take(sends_);
    Record recv = take(receives_);
    send.partner_time = recv.time;
    recv.partner_time = send.time;
    run_.by_rank.add(send);
    run_.by_rank.add(recv);
  }

  // Such messages get a communicator of their own, so that no other receive takes them.
  void make_up_receive() {
    Record send = take(sends_);
    run_.warn(send, no_receive);
    if (apart_ == nullptr) {
      std::vector<Rank> members(run_.info.ranks);
      std::iota(members.begin(), members.end(), 0);
      apart_ = run_.definitions.intern(Communicator(UINT64_MAX, members, run_.info.ranks));
    }
    send.comm = apart_;
    send.partner_time = send.time;
    run_.by_rank.add(send);
    run_.by_rank.add({.type = Record::Type::lost_recv,
                      .rank = send.peer,
                      .time = send.time - 1,
                      .call = UINT64_MAX,
                      .order = ++made_up_,
                      .partner_time = send.time,
                      .comm = apart_,
                      .peer = send.rank,
                      .tag = send.tag,
                      .bytes = send.bytes});
  }

  void drop_receive() { run_.warn(take(receives_), no_send); }

  Run& run_;
  Envelope envelope_;
  std::deque<Record> sends_;
  std::deque<Record> receives_;
  const Communicator* apart_ = nullptr;
  uint64_t made_up_ = 0;
};

}  // namespace

void pair_messages(Run& run) {
  Pairing pairing(run);
  run.messages.drain([&](const Record& end) { pairing.add(end); });
  pairing.finish();
}

}  // namespace ti::foreign
