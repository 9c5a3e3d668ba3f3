// Paje text: a container for each rank, a state for each call, and a link for each arrow.

#include <fmt/compile.h>

#include <set>

#include "export/escaping.h"
#include "export/output_file.h"
#include "export/viewers/events.h"
#include "support/text.h"

namespace ti {
namespace {

// An event's number is its position here.
constexpr std::pair<std::string_view, std::string_view> paje_events[] = {
    {"DefineContainerType", "Alias string,Type string,Name string"},
    {"DefineStateType", "Alias string,Type string,Name string"},
    {"DefineLinkType",
     "Alias string,Type string,StartContainerType string,EndContainerType string,Name string"},
    {"DefineEntityValue", "Type string,Name string,Color color"},
    {"CreateContainer", "Time date,Alias string,Type string,Container string,Name string,Host string"},
    {"DestroyContainer", "Time date,Type string,Name string"},
    {"PushState", "Time date,Type string,Container string,Value string,Site string"},
    {"PopState", "Time date,Type string,Container string"},
    {"StartLink",
     "Time date,Type string,Container string,Value string,StartContainer string,Key string,Size double"},
    {"EndLink", "Time date,Type string,Container string,Value string,EndContainer string,Key string"},
};

std::string_view paje_colour(std::string_view call) {
  auto has = [&](std::string_view part) { return call.find(part) != std::string_view::npos; };
  if (!call.starts_with("MPI_")) return "0.79 0.84 0.90";
  if (has("Wait") || has("Test") || has("ecv") || has("robe")) return "0.95 0.64 0.13";
  return has("end") ? "0.16 0.38 0.79" : "0.88 0.56 0.77";
}

void write_paje_header(OutputFile& file, const report::Places& places) {
  for (size_t number = 0; number < std::size(paje_events); ++number) {
    file.write(fmt::format("%EventDef Paje{} {}\n", paje_events[number].first, number));
    for (std::string_view field : split(paje_events[number].second, ','))
      file.write(fmt::format("% {}\n", field));
    file.write("%EndEventDef\n");
  }
  file.write("0 R 0 MPI\n1 S R MPI_STATE\n2 L 0 R R MPI_LINK\n");
  std::set<std::string> names;
  for (report::PlaceId id = report::Places::program_end + 1; id < places.size(); ++id)
    if (std::string name = quoted_for_paje(places[id].call); names.insert(name).second)
      file.write(fmt::format("3 S {} \"{}\"\n", name, paje_colour(places[id].call)));
}

}  // namespace

std::string export_paje(const ExportJob& job) {
  using viewers::Event;
  constexpr int64_t second = 1'000'000'000;
  constexpr std::string_view link_values[] = {"PTP", "COLLECTIVE", "RMA"};
  viewers::Events events = viewers::collect_events(job, viewers::Order::by_time);
  std::vector<std::string> states;
  for (const report::Place& place : events.places.all())
    states.push_back(quoted_for_paje(place.call) + " " +
                     quoted_for_paje(place.file.empty() ? "unknown" : viewers::site_of(place)));

  OutputFile file(job.output);
  write_paje_header(file, events.places);
  Rank ranks = job.trace.info().ranks;
  for (Rank rank = 0; rank < ranks; ++rank)
    if (job.selection.has(rank))
      file.write(
          fmt::format("4 0 r{0} R 0 rank-{0} {1}\n", rank,
                      quoted_for_paje(job.scenario.platform->host_name((*job.scenario.host_of_rank)[rank]))));

  fmt::memory_buffer line;
  events.sorted.drain([&](const Event& event) {
    if (event.type == Event::request || event.type == Event::completion) return;
    line.clear();
    auto out = fmt::appender(line);
    int number = event.type == Event::enter       ? 6
                 : event.type == Event::leave     ? 7
                 : event.type == Event::departure ? 8
                                                  : 9;
    fmt::format_to(out, FMT_COMPILE("{} {}.{:09} "), number, event.time / second, event.time % second);
    if (event.type <= Event::enter)
      fmt::format_to(out, FMT_COMPILE("S r{}"), event.rank);
    else
      fmt::format_to(out, FMT_COMPILE("L 0 {} r{} {}"), link_values[static_cast<size_t>(event.traffic)],
                     event.rank, event.id);
    if (event.type == Event::enter) fmt::format_to(out, FMT_COMPILE(" {}"), states[event.place]);
    if (event.type == Event::departure) fmt::format_to(out, FMT_COMPILE(" {}"), event.bytes);
    line.push_back('\n');
    file.write({line.data(), line.size()});
  });
  for (Rank rank = 0; rank < ranks; ++rank)
    if (job.selection.has(rank))
      file.write(fmt::format("5 {}.{:09} R r{}\n", events.end / second, events.end % second, rank));
  file.flush();
  return events.summary() + " Open it in ViTE, or read it with 'pj_dump --user-defined'.";
}

}  // namespace ti
