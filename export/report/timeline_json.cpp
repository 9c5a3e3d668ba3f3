#include "export/report/timeline_json.h"

#include <algorithm>
#include <set>

namespace ti {
namespace {

using namespace report;

std::string base64(const unsigned char* bytes, size_t size) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  text.reserve(size / 3 * 4 + 4);
  for (size_t i = 0; i < size; i += 3) {
    uint32_t group = 0;
    for (size_t j = i; j < i + 3; ++j) group = group << 8 | (j < size ? bytes[j] : 0);
    for (size_t j = 0; j < 4; ++j) text += i + j <= size ? digits[group >> (18 - 6 * j) & 63] : '=';
  }
  return text;
}

// One field of all rows, as the bytes of a typed array of JavaScript.
template <class Element, class Row, class Field>
std::string column(const std::vector<Row>& rows, Field field) {
  std::vector<Element> values;
  values.reserve(rows.size());
  for (const Row& row : rows) values.push_back(static_cast<Element>(std::invoke(field, row)));
  return base64(reinterpret_cast<const unsigned char*>(values.data()), values.size() * sizeof(Element));
}

Json stay_json(const Stay& stay) { return {{"rank", stay.rank}, {"begin", stay.begin}, {"end", stay.end}}; }

Json view_json(const View& view) {
  const Wait::Instance& instance = view.instance;
  Json json = stay_json({instance.rank, instance.begin, instance.end});
  json.update({{"late_rank", instance.late_rank},
               {"wait", view.wait ? Json(*view.wait) : Json()},
               {"place", view.place},
               {"shown", {view.begin, view.end}},
               {"chain", Json::array()}});
  for (const Stay& stay : instance.chain) json["chain"].push_back(stay_json(stay));
  if (const auto& message = instance.message)
    json["message"] = {{"source", message->source},
                       {"destination", message->destination},
                       {"sent", message->sent},
                       {"end", message->end}};
  if (const auto& late = instance.late_work)
    (json["late_work"] = stay_json(*late))
        .update({{"place", late->place}, {"work", late->work}, {"in_call", late->cost == Cost::work_inside}});
  return json;
}

// When each rank of a window ends, and the last of each row.
Json ends_json(const Explanation& run, const Timeline& timeline, const std::set<Rank>& exact) {
  std::vector<Rank> ranks(exact.begin(), exact.end());
  std::vector<double> rows;
  for (size_t rank = 0; rank < run.ranks.size() && !timeline.overview.empty(); ++rank) {
    double& end = grown(rows, rank / timeline.ranks_per_row);
    end = std::max(end, run.ranks[rank].end);
  }
  return {{"rank", column<int32_t>(ranks, std::identity())},
          {"time", column<double>(ranks, [&](Rank rank) { return run.ranks[rank].end; })},
          {"of_row", column<double>(rows, std::identity())}};
}

}  // namespace

Json timeline_json(const Report& report) {
  using State = Timeline::State;
  using Arrow = Timeline::Arrow;
  const Explanation& run = report.run;
  const Timeline& timeline = report.views->timeline;
  Json places = Json::array();
  for (const Place& place : run.places.all())
    places.push_back({place.call, place.location(), place.call == "compute" ? place.as_work() : place.brief(),
                      place.function});
  Json views = Json::array();
  for (const View& view : report.views->all) views.push_back(view_json(view));
  Json windows = Json::array();
  std::set<Rank> exact;
  for (const Window& window : timeline.windows) {
    std::vector<Rank> ranks = window.ranks(static_cast<Rank>(run.ranks.size()));
    exact.insert(ranks.begin(), ranks.end());
    windows.push_back(
        {{"ranks", column<int32_t>(ranks, std::identity())}, {"begin", window.begin}, {"end", window.end}});
  }

  return {{"origin", run.prediction.origin},
          {"end", timeline.end},
          {"phase", {timeline.phase_begin, timeline.phase_end}},
          {"places", places},
          {"views", views},
          {"windows", windows},
          {"ends", ends_json(run, timeline, exact)},
          {"states",
           {{"begin", column<double>(timeline.states, &State::begin)},
            {"end", column<double>(timeline.states, &State::end)},
            {"rank", column<int32_t>(timeline.states, &State::rank)},
            {"place", column<int32_t>(timeline.states, &State::place)},
            {"work", column<int32_t>(timeline.states, &State::work)},
            {"doing", column<uint8_t>(timeline.states, &State::doing)},
            {"in_call", column<uint8_t>(timeline.states, &State::in_call)}}},
          {"arrows",
           {{"begin", column<double>(timeline.arrows, &Arrow::begin)},
            {"end", column<double>(timeline.arrows, &Arrow::end)},
            {"source", column<int32_t>(timeline.arrows, &Arrow::source)},
            {"destination", column<int32_t>(timeline.arrows, &Arrow::destination)},
            {"sent_in", column<int32_t>(timeline.arrows, &Arrow::sent_in)},
            {"completed_in", column<int32_t>(timeline.arrows, &Arrow::completed_in)},
            {"bytes", column<float>(timeline.arrows, &Arrow::bytes)},
            {"of_collective", column<uint8_t>(timeline.arrows, &Arrow::of_collective)}}},
          {"path",
           {{"begin", column<double>(run.path.stays, &Stay::begin)},
            {"end", column<double>(run.path.stays, &Stay::end)},
            {"rank", column<int32_t>(run.path.stays, &Stay::rank)},
            {"whole", run.path.has_all_stays}}},
          {"overview", column<uint8_t>(timeline.overview, std::identity())},
          {"ranks_per_row", timeline.ranks_per_row},
          {"bin_seconds", timeline.bin_seconds},
          {"bins", timeline.bins}};
}

}  // namespace ti
