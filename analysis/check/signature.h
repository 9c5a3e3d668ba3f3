// Compares type signatures: the sequences of basic types that two sides of a message name.
#pragma once

#include <optional>

#include "trace/action.h"

namespace ti::check {

struct TypeClash {
  int64_t element = 0;  // The first basic element that differs, from 0.
  int sent = 0;         // TI codes.
  int expected = 0;
  bool harmless = false;  // Two names for one representation, such as MPI_LONG and MPI_INT64_T.
};

// Over the length of the shorter. Bytes, packed data and unknown signatures match anything.
std::optional<TypeClash> find_clash(const Datatype& sent, int64_t sent_count, const Datatype& expected,
                                    int64_t expected_count);

// False for a derived type whose size the trace has lost.
inline bool has_known_size(const Datatype& type) { return type.code != derived_code || type.size != 0; }

}  // namespace ti::check
