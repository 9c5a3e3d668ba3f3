#include "trace/text/extras.h"

#include <fmt/core.h>

#include <algorithm>
#include <type_traits>

#include "support/nearest.h"
#include "trace/stored.h"
#include "trace/text/fields.h"
#include "trace/text/forms.h"

namespace ti::text {
namespace {

// Calls `visit(key, field of a, field of b)` for each field that has a key of its own.
template <class A, class Visit>
void visit_action(A& a, A& b, Visit visit) {
  visit("kind", a.kind, b.kind);
  visit("mode", a.mode, b.mode);
  visit("collective", a.collective, b.collective);
  visit("op", a.reduction, b.reduction);
  visit("rma", a.rma, b.rma);
  visit("epoch", a.epoch, b.epoch);
  visit("object", a.object, b.object);
  visit("request", stored::request(a), stored::request(b));
  visit("root", a.root, b.root);
  visit("send.peer", a.send.peer, b.send.peer);
  visit("send.tag", a.send.tag, b.send.tag);
  visit("send.count", stored::send_count(a), stored::send_count(b));
  visit("send.type", a.send.type, b.send.type);
  visit("recv.peer", a.recv.peer, b.recv.peer);
  visit("recv.tag", a.recv.tag, b.recv.tag);
  visit("recv.count", a.recv.count, b.recv.count);
  visit("recv.type", a.recv.type, b.recv.type);
  visit("received", a.received, b.received);
  visit("amount", stored::amount(a), stored::amount(b));
  visit("work", a.work, b.work);
  visit("uncounted", a.uncounted, b.uncounted);
  visit("flags", a.flags, b.flags);
  visit("label", a.label, b.label);
}

template <class L, class Visit>
void visit_lists(Kind kind, L& a, L& b, Visit visit) {
  visit("destinations", a.destinations, b.destinations);
  visit("send.counts", stored::send_counts(kind, a), stored::send_counts(kind, b));
  visit("sources", a.sources, b.sources);
  visit("recv.counts", stored::recv_counts(kind, a), stored::recv_counts(kind, b));
  visit("requests", a.requests, b.requests);
  visit("keys", a.keys, b.keys);
}

// Each enumeration's names, in the order of its values.
std::string_view names_of(Kind) {
  return "init finalize compute sleep send recv sendrecv probe wait poll release collective rma epoch io "
         "phase local create destroy unmodelled failed wait_key test_key wait_all";
}
std::string_view names_of(SendMode) { return "standard synchronous buffered ready"; }
std::string_view names_of(Collective) {
  return "barrier bcast reduce allreduce scan exscan gather gatherv scatter scatterv allgather allgatherv "
         "alltoall alltoallv alltoallw reduce_scatter reduce_scatter_block neighbor split duplicate";
}
std::string_view names_of(Reduction) {
  return "none max min sum prod land band lor bor lxor bxor maxloc minloc replace no_op user";
}
std::string_view names_of(Rma) { return "put get accumulate get_accumulate"; }
std::string_view names_of(Epoch) {
  return "fence post start complete wait lock_shared lock_exclusive unlock flush flush_local";
}
std::string_view names_of(Object) { return "communicator datatype window file"; }

constexpr std::string_view flag_names =
    "nonblocking continued any_source any_tag cancelled unfinished in_place synchronising newest "
    "timing_dependent truncated closing";
constexpr unsigned flag_bits = 16;

// A value with no name is written as its number.
void append_name(std::string& out, std::string_view names, unsigned index) {
  for (unsigned i = 0; i < index; ++i) take_word(names);
  std::string_view name = take_word(names);
  out += name.empty() ? std::to_string(index) : std::string(name);
}

unsigned index_of(std::string_view name, std::string_view names, unsigned limit) {
  std::string_view rest = names;
  for (unsigned index = 0; !rest.empty(); ++index)
    if (take_word(rest) == name) return index;
  if (!name.empty() && is_digit(name[0]) && to_unsigned(name, "value") < limit)
    return to_unsigned(name, "value");
  throw SyntaxError(fmt::format("{} is not one of: {}", quote(name), names));
}

struct Printer {
  std::string& out;

  template <class Value>
  void operator()(Value value) const {
    if constexpr (std::is_enum_v<Value>)
      append_name(out, names_of(value), static_cast<unsigned>(value));
    else
      out += fmt::format("{}", value);
  }

  void operator()(uint16_t flags) const {
    for (unsigned bit = 0; bit < flag_bits; ++bit) {
      if ((flags >> bit & 1) == 0) continue;
      if (out.back() != '=') out += ',';
      append_name(out, flag_names, bit);
    }
  }

  void operator()(const Datatype* type) const {
    out += fmt::format("{}:{}", type->code, type->size);
    for (const Datatype::Run& run : type->signature) out += fmt::format(":{}x{}", run.count, run.code);
  }

  void operator()(const std::string* label) const { append_escaped(out, *label); }

  void operator()(RequestKey key) const {
    out += fmt::format("{}:{}:{}", key.source, key.destination, key.tag);
  }

  template <class Value>
  void operator()(const std::vector<Value>& values) const {
    for (const Value& value : values) {
      if (out.back() != '=') out += ',';
      (*this)(value);
    }
  }
};

struct Scanner {
  Definitions& definitions;
  const char* key;

  template <class Enum>
  void operator()(std::string_view text, Enum& value) const {
    value = static_cast<Enum>(index_of(text, names_of(value), UINT8_MAX));
  }

  void operator()(std::string_view text, int32_t& value) const { value = to_int32(text, key); }
  void operator()(std::string_view text, int64_t& value) const { value = to_integer(text, key); }
  void operator()(std::string_view text, uint64_t& value) const { value = to_unsigned(text, key); }
  void operator()(std::string_view text, double& value) const { value = to_amount(text, key); }

  void operator()(std::string_view text, uint16_t& flags) const {
    flags = 0;
    while (!text.empty()) flags |= 1 << index_of(take_until(text, ','), flag_names, flag_bits);
  }

  void operator()(std::string_view text, const Datatype*& result) const {
    Datatype type{to_int32(take_until(text, ':'), "datatype code")};
    type.size = to_integer(take_until(text, ':'), "datatype size");
    while (!text.empty()) {
      std::string_view run = take_until(text, ':');
      int64_t count = to_integer(take_until(run, 'x'), "count in a datatype");
      if (count < 0) throw SyntaxError("a count in a datatype is negative");
      type.signature.push_back({to_int32(run, "datatype code"), count});
    }
    result = definitions.intern(type);
  }

  void operator()(std::string_view text, const std::string*& label) const {
    label = definitions.intern_label(unescape(text));
  }

  void operator()(std::string_view text, RequestKey& value) const {
    for (int32_t* part : {&value.source, &value.destination}) (*this)(take_until(text, ':'), *part);
    (*this)(text, value.tag);
  }

  template <class Value>
  void operator()(std::string_view text, std::vector<Value>& values) const {
    values.clear();
    while (!text.empty()) (*this)(take_until(text, ','), values.emplace_back());
  }
};

template <class Value>
bool says(const Value& implied, const Value& value) {
  return implied == value;
}

bool says(const Datatype* implied, const Datatype* type) {
  return implied == type || (implied != &unknown_type && *implied == *type);
}

void append_site(std::string& line, Action action) {
  const Site& site = *action.site;
  action.site = nullptr;
  bool placed = !site.file.empty() || site.line != 0;
  if (site.call != call_name(action) || (!placed && site.function.empty()))
    append_escaped(line += " call=", site.call);
  if (placed) append_escaped(line += " at=", site.file, ":");
  if (site.line != 0) line += ":" + std::to_string(site.line);
  if (!site.function.empty()) append_escaped(line += " in=", site.function);
  for (const Frame& caller : site.callers) {
    append_escaped(line += &caller == site.callers.data() ? " from=" : ",", caller.file, ":,");
    append_escaped(line += fmt::format(":{}:", caller.line), caller.function, ",");
  }
}

uint32_t to_line(std::string_view text) {
  uint64_t line = text.empty() ? 0 : to_unsigned(text, "line number");
  if (line > UINT32_MAX) throw SyntaxError("the line number is too large");
  return line;
}

// "solver.c:61:solve,main.c:12:main"
std::vector<Frame> to_callers(std::string_view text) {
  std::vector<Frame> callers;
  while (!text.empty()) {
    std::string_view frame = take_until(text, ',');
    callers.push_back({unescape(take_until(frame, ':')), to_line(take_until(frame, ':')), unescape(frame)});
  }
  return callers;
}

[[noreturn]] void refuse_key(std::string_view key) {
  std::vector<std::string> keys = {"comm", "lists", "call", "at", "in", "from"};
  auto collect = [&](const char* name, auto&, auto&) { keys.emplace_back(name); };
  Action action;
  Lists lists;
  visit_action(action, action, collect);
  visit_lists(action.kind, lists, lists, collect);
  throw SyntaxError("unknown field " + quote(key) + did_you_mean(key.substr(0, 40), keys));
}

}  // namespace

void append_extras(std::string& line, const Action& action, const Action& implied) {
  static const Lists no_lists;
  auto append = [&](const char* key, const auto& value, const auto& implied_value) {
    if (says(implied_value, value)) return;
    line.append(" ").append(key).append("=");
    Printer{line}(value);
  };
  visit_action(action, implied, append);
  if (action.lists != nullptr)
    visit_lists(action.kind, *action.lists, implied.lists != nullptr ? *implied.lists : no_lists, append);
  if (action.lists != nullptr && implied.lists == nullptr && *action.lists == no_lists)
    line += " lists=empty";
  if (action.lists == nullptr && implied.lists != nullptr) line += " lists=none";
  if (action.site != nullptr) append_site(line, action);
}

void ExtrasReader::apply(std::span<const std::string_view> extras, Action& action, Lists& lists) {
  site_fields_.clear();
  for (std::string_view extra : extras) {
    if (extra.find('=') == extra.npos)
      throw SyntaxError(fmt::format("{} comes after a key=value field, but is not one", quote(extra)));
    std::string_view value = extra;
    std::string_view key = take_until(value, '=');
    if (key == "call" || key == "at" || key == "in" || key == "from")
      site_fields_.append(extra).append(" ");
    else if (key == "lists")
      action.lists = index_of(value, "none empty", 0) == 0 ? nullptr : &(lists = {});
    else if (key != "comm")
      apply_field(key, value, action, lists);
  }
  if (action.kind > Kind::wait_all || action.mode > SendMode::ready ||
      action.collective > Collective::duplicate || action.rma > Rma::get_accumulate ||
      action.epoch > Epoch::flush_local)
    throw SyntaxError("unknown kind of action; a later version of ti may know it");
  if (!site_fields_.empty()) action.site = site_from(call_name(action));
}

void ExtrasReader::apply_field(std::string_view key, std::string_view value, Action& action, Lists& lists) {
  bool known = false;
  auto read = [&](const char* name, auto& field, auto&) {
    if (key != name) return;
    Scanner{definitions_, name}(value, field);
    known = true;
  };
  visit_action(action, action, read);
  if (known) return;
  visit_lists(action.kind, lists, lists, read);
  if (!known) refuse_key(key);
  action.lists = &lists;
}

const Site* ExtrasReader::site_from(std::string_view usual_call) {
  size_t size = site_fields_.size();
  const Site*& cached = sites_[site_fields_ += usual_call];
  if (cached != nullptr) return cached;
  Site site{.call = std::string(usual_call)};
  for (std::string_view rest(site_fields_.data(), size); !rest.empty();) {
    std::string_view value = take_until(rest, ' ');
    std::string_view key = take_until(value, '=');
    if (key == "call") site.call = unescape(value);
    if (key == "in") site.function = unescape(value);
    if (key == "from") site.callers = to_callers(value);
    if (key != "at") continue;
    site.file = unescape(take_until(value, ':'));
    site.line = to_line(value);
  }
  return cached = definitions_.intern(site);
}

}  // namespace ti::text
