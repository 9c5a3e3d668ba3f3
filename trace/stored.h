// The formats have fewer slots than Action has fields. These give the field that a slot holds, by the kind.
#pragma once

#include "trace/action.h"

namespace ti::stored {

auto& root(auto& action) { return action.kind == Kind::phase ? action.level : action.root; }

auto& request(auto& action) {
  return action.kind == Kind::create || action.kind == Kind::destroy ? action.object_number : action.request;
}

auto& send_count(auto& action) { return action.kind == Kind::poll ? action.polls : action.send.count; }

auto& amount(auto& action) {
  return action.kind == Kind::sleep || action.kind == Kind::io ? action.seconds : action.amount;
}

auto& send_counts(Kind kind, auto& lists) { return kind == Kind::create ? lists.extents : lists.send_counts; }
auto& recv_counts(Kind kind, auto& lists) { return kind == Kind::create ? lists.periods : lists.recv_counts; }

}  // namespace ti::stored
