// What all ranks of a packed trace share, decoded.
#pragma once

#include <memory>
#include <vector>

#include "trace/packed/bytes.h"
#include "trace/packed/format.h"
#include "trace/trace.h"

namespace ti::packed {

struct Shape {
  Action action;
  int64_t form = 0;
  bool always_valid = false;  // On every rank, with any amount that is a number of zero or more.
  std::unique_ptr<Lists> lists;
};

// Throws Damaged.
class Tables {
 public:
  explicit Tables(Cursor cursor);
  Shape decode_shape(Cursor& cursor) const;

  TraceInfo info;
  std::vector<std::pair<std::string, Warnings::Entry>> warnings;
  std::vector<Shape> shapes;

 private:
  void decode_info(Cursor& cursor);
  const Communicator* decode_communicator(Cursor& cursor);

  Definitions definitions_;
  std::vector<const Site*> sites_;
  std::vector<const Datatype*> types_;
  std::vector<const std::string*> labels_;
  std::vector<const Communicator*> communicators_;
};

}  // namespace ti::packed
