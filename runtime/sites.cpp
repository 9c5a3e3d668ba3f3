// Callers have three sources: the lines that compiled code leaves in calls::CallStack, the return addresses
// of code that the pass has not seen, and the frames of a Python script. From the call outward they come in
// the order of addresses, compiled lines, script.

#include "runtime/sites.h"

#include <dlfcn.h>
#include <link.h>

#include "runtime/stream.h"
#include "trace/native/stamp.h"

namespace ti::runtime {
namespace {

using calls::CodeLine;

HashMap<Context*> contexts;
HashMap<int64_t> site_numbers;
size_t called_sites = 0;

// A sample, or a line that a jump has left behind, can outlive its library.
bool is_loaded(const CodeLine* line) {
  const void* module = line != nullptr ? module_holding(bits_of(line)) : nullptr;
  auto holds = [&](const void* address) { return module_holding(bits_of(address)) == module; };
  return module != nullptr && holds(&line->line) && holds(line->file) && holds(line->function);
}

// Without the lines that recursion repeats, or each path through it would be a site.
struct FoldedCallers {
  FoldedCallers() {
    for (const CodeLine* line : compiled_callers())
      if (line != nullptr && std::find(lines, lines + size, line) == lines + size) lines[size++] = line;
  }
  std::span<const CodeLine* const> all() const { return {lines, size}; }

  const CodeLine* lines[calls::CallStack::capacity];
  size_t size = 0;
};

// Those up to the compiled code, which has better names for its own.
void add_addresses(const NativeStack& stack, const CodeLine* compiled, Vector<Spot>& frames) {
  const void* program = compiled != nullptr ? module_holding(bits_of(compiled)) : nullptr;
  for (size_t i = stack.first_own; i < stack.end_of_own; ++i) {
    uintptr_t address = stack.returns[i].address;
    if (program != nullptr && i > 0 && module_holding(address) == program) return;
    frames.push_back({.address = address});
  }
}

Context* make_context(const calls::CallSite* site, const NativeStack* stack, const FoldedCallers& compiled) {
  Context context{site};
  if (site != nullptr)
    context.frames.push_back({site});
  else
    add_addresses(*stack, compiled.size != 0 ? compiled.lines[compiled.size - 1] : nullptr, context.frames);
  for (size_t i = compiled.size; i-- > 0;)
    for (const CodeLine* line = compiled.lines[i]; is_loaded(line); line = line->inlined_into)
      context.frames.push_back({.line = line});
  if (python::is_present)
    for (const CodeLine* line : python::callers()) context.frames.push_back({.line = line});
  if (context.frames.empty()) context.frames.push_back({.address = stack->returns[0].address});
  context.frames.resize(std::min(context.frames.size(), native::most_callers));
  return create(context);
}

int64_t define_site(const Spot& spot, std::string_view call, std::span<const int64_t> callers = {}) {
  char path[PATH_MAX];
  Location location = locate(spot, path);
  auto label = [](std::string_view text) { return text.empty() ? 0 : stream.label(text); };
  return stream.define_site({label(call), label(location.file), label(location.function), location.line,
                             location.address, location.stamp, callers});
}

// Of a caller, or with "compute" of a hot spot.
int64_t spot_number(const Spot& spot, std::string_view call = {}) {
  uint64_t identity = mix(mix(bits_of(spot.line), spot.address), call);
  if (site_numbers.find(identity) == 0) site_numbers.set(identity, define_site(spot, call));
  return site_numbers.find(identity);
}

// The busiest line of the busiest function, with the work of that function.
WorkSamples::Spot take_busiest_spot() {
  WorkSamples::Spot best;
  uint64_t best_of_line = 0;
  std::span spots(__ticc_samples.spots,
                  std::ranges::find(__ticc_samples.spots, nullptr, &WorkSamples::Spot::line));
  for (const WorkSamples::Spot& spot : spots) {
    uint64_t work = 0;
    for (const WorkSamples::Spot& other : spots) work += other.function == spot.function ? other.work : 0;
    if (std::pair(work, spot.work) < std::pair(best.work, best_of_line)) continue;
    best = {spot.line, spot.function, work};
    best_of_line = spot.work;
  }
  std::ranges::fill(spots, WorkSamples::Spot{});
  return best;
}

}  // namespace

void survey_process() {
  python::find_interpreter();
  find_other_tools();
}

Location locate(const Spot& spot, char (&resolved)[PATH_MAX]) {
  if (spot.site != nullptr) return {spot.site->file, spot.site->function, spot.site->line};
  if (spot.line != nullptr) return {spot.line->file, spot.line->function, spot.line->line};
  Dl_info info{};
  link_map* module = nullptr;
  if (spot.address == 0 || dladdr1(handle_from<void*>(spot.address - 1), &info,
                                   reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0)
    return {"", ""};
  const char* path = realpath(module->l_name[0] != '\0' ? module->l_name : "/proc/self/exe", resolved);
  if (path == nullptr) path = info.dli_fname;
  return {.file = path,
          .function = info.dli_sname != nullptr ? info.dli_sname : "",
          .address = spot.address - module->l_addr,
          .stamp = native::stamp_of(path)};
}

void take_site(Call& call, uintptr_t frame) {
  calls::CallSite* site = thread.site;
  auto id = static_cast<uint32_t>(call.key.call) + 1;
  // A binding or another tool may make other calls before the one that the site is for.
  if (site != nullptr && site->cache != id && std::strcmp(site->call, call.info.name) != 0) site = nullptr;
  if (site != nullptr) {
    site->cache = id;
    recorder.saw_compiled_site = true;
    thread.site = nullptr;
  }
  const NativeStack* stack = site == nullptr ? &stack_from(return_slot(frame)) : nullptr;
  uint64_t start = site != nullptr ? bits_of(site) : stack->hash;
  uint64_t where = start + hash_of(compiled_callers()) + (python::is_present ? python::hash_of_callers() : 0);
  if (contexts.find(where) == nullptr) {
    FoldedCallers compiled;
    where = start + hash_of(compiled.all()) + (python::is_present ? python::hash_of_folded_callers() : 0);
    if (contexts.find(where) == nullptr) contexts.set(where, make_context(site, stack, compiled));
  }
  call.key.where = where;
  call.context = contexts.find(where);
}

Context& context_of(uint64_t where) { return *contexts.find(where); }

int64_t site_number(const Key& key) {
  // One indirect call can reach several functions.
  uint64_t identity = mix(key.where, static_cast<uint64_t>(key.call));
  int64_t number = site_numbers.find(identity);
  if (number != 0) return number;
  const Vector<Spot>& frames = context_of(key.where).frames;
  int64_t callers[native::most_callers];
  for (size_t i = 1; i < frames.size(); ++i) callers[i - 1] = spot_number(frames[i]);
  called_sites += frames.size() > 1 ? 1 : 0;
  number = define_site(frames[0], calls::info_of(key.call).name, {callers, frames.size() - 1});
  site_numbers.set(identity, number);
  return number;
}

size_t sites_with_callers() { return called_sites; }

// A long interval speaks for itself. Short ones have a sample or two each, so they vote.
void note_hot_spot(const Key& key) {
  constexpr uint64_t most_lead = 1 << 19;
  auto [line, function, work] = take_busiest_spot();
  Context& context = context_of(key.where);
  if (line != context.hot_spot && work <= context.lead) {
    context.lead -= work;
    return;
  }
  context.lead = std::min(most_lead, line == context.hot_spot ? context.lead + work : work - context.lead);
  if (std::exchange(context.hot_spot, line) != line && is_loaded(line))
    stream.write_hot_spot(site_number(key), spot_number({.line = line}, "compute"));
}

}  // namespace ti::runtime
