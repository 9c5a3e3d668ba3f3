// What all ranks of a packed trace share, decoded.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "trace/packed/bytes.h"
#include "trace/packed/format.h"
#include "trace/trace.h"

namespace ti::packed {

struct Shape {
  Action action;
  int64_t form = 0;
  size_t family = 0;          // With form::own_comm.
  bool always_valid = false;  // On every rank, with any amount that is a number of zero or more.
  std::unique_ptr<Lists> lists;
};

// A rank's place in one communicator of a family.
struct Membership {
  Rank rank = 0;
  Rank position = 0;
  const Communicator* comm = nullptr;
};

// Throws Damaged.
class Tables {
 public:
  Tables(Cursor cursor, uint32_t file_version);
  Shape decode_shape(Cursor& cursor) const;
  Membership membership(size_t family, Rank rank) const;

  TraceInfo info;
  std::vector<std::pair<std::string, Warnings::Entry>> warnings;
  std::vector<Shape> shapes;
  // The shapes of all bodies in a row, and where each body starts; the last entry is the end.
  std::vector<const Shape*> body_shapes;
  std::vector<uint32_t> body_starts = {0};
  std::vector<uint32_t> stream_of_rank;
  size_t streams = 0;
  uint64_t actions = 0;  // Of all ranks; 0 in version 1.

 private:
  void decode_info(Cursor& cursor);
  const Communicator* decode_communicator(Cursor& cursor);
  std::vector<Rank> decode_members(Cursor& cursor) const;
  void index_families();
  void decode_bodies(Cursor& cursor);
  void decode_stream_codes(Cursor& cursor);

  struct Family {
    std::vector<const Communicator*> communicators;
    std::vector<Membership> members;  // By rank; empty if there is one communicator.
  };

  uint32_t version_;
  std::vector<Family> families_;
  Definitions definitions_;
  std::deque<Site> site_store_;  // Not interned: their callers come after the shapes that point to them.
  std::vector<const Site*> sites_;
  std::vector<const Datatype*> types_;
  std::vector<const std::string*> labels_;
  std::vector<const Communicator*> communicators_;
};

}  // namespace ti::packed
