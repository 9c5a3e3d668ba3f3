// A simulated run as the events that timeline viewers know: states and arrows.
//
// Times are whole nanoseconds. A viewer tells which call an arrow belongs to by time alone, so each call
// lasts at least one, and its arrows' ends lie inside it. What that pushes back is made up in the next longer
// state.
#pragma once

#include <functional>
#include <tuple>

#include "analysis/report/places.h"
#include "export/formats.h"
#include "export/viewers/moved.h"
#include "replay/observer.h"
#include "support/spilling_sorter.h"

namespace ti::viewers {

struct Event {
  // At one time, they come in this order.
  enum Type : uint8_t {
    leave,
    enter,
    request,  // A receive or a collective that a later call completes, or a one-sided call on its origin.
    departure,
    arrival,
    completion,  // Of such a collective, or of a one-sided message on its origin.
  };

  int64_t time = 0;
  Rank rank = 0;
  Type type = enter;

  // For enter and leave.
  bool is_call = false;
  bool is_fence = false;
  Collective collective = Collective::barrier;  // If `comm` is set; then `peer` is the root.
  report::PlaceId place = 0;
  int64_t end = 0;
  int64_t bytes_received = 0;
  Moved moved;

  // For the others.
  Traffic traffic = Traffic::point_to_point;
  bool has_request = false;
  bool is_put = false;
  bool is_collective = false;  // Then the fields above describe it, and not a message.
  Rank peer = 0;               // A world rank.
  int32_t tag = 0;
  int64_t bytes = 0;
  uint64_t id = 0;     // The message's, from 1.
  uint64_t order = 0;  // Follows the order in which the rank posted.
  const Communicator* comm = nullptr;
};

enum class Order : uint8_t { by_time, by_rank };

struct EventOrder {
  Order order;

  bool operator()(const Event& a, const Event& b) const {
    if (order == Order::by_rank && a.rank != b.rank) return a.rank < b.rank;
    return std::tie(a.time, a.type, a.rank, a.order) < std::tie(b.time, b.type, b.rank, b.order);
  }
};

struct Events {
  SpillingSorter<Event, EventOrder> sorted;
  report::Places places;
  int64_t end = 0;
  uint64_t calls = 0;
  uint64_t arrows = 0;

  // "It has 12 calls and 4 arrows."
  std::string summary() const;
};

// Throws as replay() does, and if the selection begins after the run's end.
void observe_run(const ExportJob& job, Observer& observer);

// Throws as that does. Of a selection it has the states that reach into it, and the arrows
// with both ends in it.
Events collect_events(const ExportJob& job, Order order);

// "src/solver.c:88"; empty if unknown.
std::string site_of(const report::Place& place);
// "solver.c:61 < main.c:12", from the innermost out.
std::string callers_of(const report::Place& place);

}  // namespace ti::viewers
