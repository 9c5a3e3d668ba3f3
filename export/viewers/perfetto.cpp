// Chrome's trace-event JSON: a process for each rank, a complete event for each state, and a flow for each
// arrow.

#include <fmt/compile.h>

#include <utility>

#include "export/escaping.h"
#include "export/output_file.h"
#include "export/viewers/events.h"

namespace ti {
namespace {

// All of a state's event that its place decides, up to the end of its arguments. Each of those has a comma
// after it.
std::string perfetto_state(const report::Place& place) {
  std::string text = fmt::format(R"("name":{},"cat":"{}","args":{{)", quoted_for_json(place.call),
                                 place.call == "compute" || place.call == "sleep" ? "compute" : "mpi");
  if (!place.file.empty())
    text += fmt::format(R"("site":{},"function":{},)", quoted_for_json(viewers::site_of(place)),
                        quoted_for_json(place.function));
  if (!place.callers.empty())
    text += fmt::format(R"("callers":{},)", quoted_for_json(viewers::callers_of(place)));
  return text;
}

// Perfetto shows no arguments of a flow.
void add_perfetto_moved(const viewers::Moved& moved, fmt::memory_buffer& line) {
  auto out = fmt::appender(line);
  if (moved.peer() >= 0) fmt::format_to(out, FMT_COMPILE(R"("peer":{},)"), moved.peer());
  if (moved.source >= 0 && moved.source != moved.peer())
    fmt::format_to(out, FMT_COMPILE(R"("source":{},)"), moved.source);
  if (moved.peer() != moved.nobody || moved.sent != 0 || moved.received != 0)
    fmt::format_to(out, FMT_COMPILE(R"("bytes":{},"received_bytes":{},)"), moved.sent, moved.received);
}

void write_perfetto_state(const viewers::Event& event, const std::string& state, fmt::memory_buffer& line) {
  int64_t duration = event.end - event.time;
  fmt::format_to(fmt::appender(line), FMT_COMPILE(R"("ph":"X","dur":{}.{:03},{})"), duration / 1000,
                 duration % 1000, state);
  if (event.is_call) add_perfetto_moved(event.moved, line);
  if (line[line.size() - 1] == ',') line.resize(line.size() - 1);
  line.append(std::string_view("}}"));
}

std::string perfetto_rank(Rank rank, const Scenario& scenario) {
  return fmt::format(
      R"({{"ph":"M","pid":{0},"tid":{0},"name":"process_name","args":{{"name":"rank {0}"}}}},)"
      "\n"
      R"({{"ph":"M","pid":{0},"tid":{0},"name":"process_sort_index","args":{{"sort_index":{0}}}}},)"
      "\n"
      R"({{"ph":"M","pid":{0},"tid":{0},"name":"thread_name","args":{{"name":{1}}}}})",
      rank, quoted_for_json(scenario.platform->host_name((*scenario.host_of_rank)[rank])));
}

}  // namespace

std::string export_perfetto(const ExportJob& job) {
  using viewers::Event;
  constexpr std::string_view categories[] = {"message", "collective", "one-sided"};
  viewers::Events events = viewers::collect_events(job, viewers::Order::by_time);
  std::vector<std::string> states;
  for (const report::Place& place : events.places.all()) states.push_back(perfetto_state(place));

  OutputFile file(job.output);
  file.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
  const char* separator = "\n";
  for (Rank rank = 0; rank < job.trace.info().ranks; ++rank)
    if (job.selection.has(rank))
      file.write(std::exchange(separator, ",\n") + perfetto_rank(rank, job.scenario));

  fmt::memory_buffer line;
  events.sorted.drain([&](const Event& event) {
    if (event.type != Event::enter && event.type != Event::departure && event.type != Event::arrival) return;
    line.clear();
    auto out = fmt::appender(line);
    fmt::format_to(out, FMT_COMPILE(",\n{{\"pid\":{},\"tid\":{},\"ts\":{}.{:03},"), event.rank, event.rank,
                   event.time / 1000, event.time % 1000);
    std::string_view category = categories[static_cast<size_t>(event.traffic)];
    if (event.type == Event::enter)
      write_perfetto_state(event, states[event.place], line);
    else if (event.type == Event::departure)
      fmt::format_to(
          out,
          FMT_COMPILE(R"("ph":"s","id":{},"name":"message","cat":"{}","args":{{"bytes":{},"tag":{}}}}})"),
          event.id, category, event.bytes, event.tag);
    else
      fmt::format_to(out, FMT_COMPILE(R"("ph":"f","bp":"e","id":{},"name":"message","cat":"{}"}})"), event.id,
                     category);
    file.write({line.data(), line.size()});
  });
  file.write("\n]}\n");
  file.flush();
  return events.summary() + " Open it in Perfetto, or in chrome://tracing.";
}

}  // namespace ti
