// An OTF2 archive: a location for each rank, and a region for each call site.
//
// Events come rank by rank, so only one of the library's writers, with its buffer and its file, is open at
// once.

#include <fmt/core.h>
#include <otf2/otf2.h>

#include <map>
#include <utility>

#include "export/escaping.h"
#include "export/viewers/events.h"
#include "support/error.h"

namespace ti {
namespace {

using viewers::Event;

constexpr uint64_t event_chunk = 256 << 10;
// Keeps the messages inside collectives from matching the program's own.
constexpr uint32_t collective_tag = UINT32_MAX - 1;

struct CollectiveKind {
  OTF2_CollectiveOp operation;
  OTF2_RegionRole role;
};

// By Collective.
constexpr CollectiveKind collective_kinds[] = {
    {OTF2_COLLECTIVE_OP_BARRIER, OTF2_REGION_ROLE_BARRIER},
    {OTF2_COLLECTIVE_OP_BCAST, OTF2_REGION_ROLE_COLL_ONE2ALL},
    {OTF2_COLLECTIVE_OP_REDUCE, OTF2_REGION_ROLE_COLL_ALL2ONE},
    {OTF2_COLLECTIVE_OP_ALLREDUCE, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {OTF2_COLLECTIVE_OP_SCAN, OTF2_REGION_ROLE_COLL_OTHER},
    {OTF2_COLLECTIVE_OP_EXSCAN, OTF2_REGION_ROLE_COLL_OTHER},
    {OTF2_COLLECTIVE_OP_GATHER, OTF2_REGION_ROLE_COLL_ALL2ONE},
    {OTF2_COLLECTIVE_OP_GATHERV, OTF2_REGION_ROLE_COLL_ALL2ONE},
    {OTF2_COLLECTIVE_OP_SCATTER, OTF2_REGION_ROLE_COLL_ONE2ALL},
    {OTF2_COLLECTIVE_OP_SCATTERV, OTF2_REGION_ROLE_COLL_ONE2ALL},
    {OTF2_COLLECTIVE_OP_ALLGATHER, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {OTF2_COLLECTIVE_OP_ALLGATHERV, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {OTF2_COLLECTIVE_OP_ALLTOALL, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {OTF2_COLLECTIVE_OP_ALLTOALLV, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {OTF2_COLLECTIVE_OP_ALLTOALLW, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {OTF2_COLLECTIVE_OP_REDUCE_SCATTER, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {OTF2_COLLECTIVE_OP_ALLTOALLV, OTF2_REGION_ROLE_COLL_OTHER},
    {OTF2_COLLECTIVE_OP_CREATE_HANDLE, OTF2_REGION_ROLE_COLL_OTHER},
    {OTF2_COLLECTIVE_OP_CREATE_HANDLE, OTF2_REGION_ROLE_COLL_OTHER}};
static_assert(std::size(collective_kinds) == static_cast<size_t>(Collective::duplicate) + 1);

class Otf2Archive {
 public:
  Otf2Archive(const ExportJob& job, const viewers::Events& events)
      : job_(job),
        events_(events),
        world_(job.trace.info().ranks),
        roles_(events.places.size(), OTF2_REGION_ROLE_FUNCTION) {
    static constexpr OTF2_FlushCallbacks flush_when_full = {
        [](void*, OTF2_FileType, OTF2_LocationRef, void*, bool) -> OTF2_FlushType { return OTF2_FLUSH; },
        nullptr};
    // Its own messages name its source files; ours name the user's.
    OTF2_Error_RegisterCallback(
        [](void*, const char*, uint64_t, const char*, OTF2_ErrorCode code, const char*, va_list) {
          if (first_error == OTF2_SUCCESS && code > OTF2_SUCCESS) first_error = code;
          return code;
        },
        nullptr);
    first_error = OTF2_SUCCESS;
    // One definition lists all ranks, and must fit into a chunk.
    uint64_t definition_chunk =
        std::clamp<uint64_t>(uint64_t{10} * world_.size(), OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);
    archive_ = made(OTF2_Archive_Open(job.output.c_str(), "traces", OTF2_FILEMODE_WRITE, event_chunk,
                                      definition_chunk, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE));
    check(OTF2_Archive_SetFlushCallbacks(archive_, &flush_when_full, nullptr));
    check(OTF2_Archive_SetMemoryCallbacks(archive_, &one_chunk_each, nullptr));
    check(OTF2_Archive_SetSerialCollectiveCallbacks(archive_));
    check(OTF2_Archive_SetCreator(archive_, "ticc"));
    check(OTF2_Archive_OpenEvtFiles(archive_));
    number_of(&world_);
  }

  void write(const Event& event) {
    turn_to(event.rank);
    if (event.type <= Event::enter)
      write_state(event);
    else if (event.is_collective)
      write_collective(event);
    else if (event.traffic == Traffic::one_sided)
      write_one_sided(event);
    else
      write_message(event);
  }

  void finish() {
    turn_to(world_.size());
    check(OTF2_Archive_CloseEvtFiles(archive_));
    // Readers expect each location's file of definitions, though it is empty.
    check(OTF2_Archive_OpenDefFiles(archive_));
    for (Rank rank = 0; rank < world_.size(); ++rank)
      check(OTF2_Archive_CloseDefWriter(archive_, made(OTF2_Archive_GetDefWriter(archive_, rank))));
    check(OTF2_Archive_CloseDefFiles(archive_));

    definitions_ = made(OTF2_Archive_GetGlobalDefWriter(archive_));
    check(OTF2_GlobalDefWriter_WriteClockProperties(definitions_, 1'000'000'000, 0, events_.end + 1,
                                                    OTF2_UNDEFINED_TIMESTAMP));
    define_ranks();
    define_regions();
    define_communicators();
    check(OTF2_Archive_Close(archive_));
  }

 private:
  static inline OTF2_ErrorCode first_error = OTF2_SUCCESS;

  // A writer that gets no second chunk writes out its first. By default it would keep 128 MB.
  static constexpr OTF2_MemoryCallbacks one_chunk_each = {
      [](void*, OTF2_FileType, OTF2_LocationRef, void** chunk, uint64_t size) -> void* {
        return *chunk != nullptr ? nullptr : *chunk = std::malloc(size);
      },
      [](void*, OTF2_FileType, OTF2_LocationRef, void** chunk, bool) {
        std::free(std::exchange(*chunk, nullptr));
      }};

  void check(OTF2_ErrorCode code) const {
    if (first_error != OTF2_SUCCESS) code = first_error;
    if (code != OTF2_SUCCESS)
      throw InputError(job_.output, 0,
                       std::string("cannot write the archive: ") + OTF2_Error_GetDescription(code));
  }

  template <class Handle>
  Handle* made(Handle* handle) const {
    check(handle != nullptr ? OTF2_SUCCESS : OTF2_ERROR_INVALID);
    return handle;
  }

  // Every rank gets a file, also one with no events.
  void turn_to(Rank rank) {
    while (rank_ < rank) {
      if (writer_ != nullptr) {
        check(OTF2_EvtWriter_GetNumberOfEvents(writer_, &event_counts_.emplace_back()));
        check(OTF2_Archive_CloseEvtWriter(archive_, writer_));
      }
      writer_ = ++rank_ < world_.size() ? made(OTF2_Archive_GetEvtWriter(archive_, rank_)) : nullptr;
    }
  }

  uint32_t number_of(const Communicator* comm) {
    auto [entry, is_new] = comm_numbers_.try_emplace(comm->id(), comms_.size());
    if (is_new) comms_.push_back(comm);
    return entry->second;
  }

  void write_state(const Event& event) {
    // Region 0 is the first place that is a state.
    uint32_t region = event.place - 1;
    open_place_ = event.place;
    if (event.type == Event::enter) check(OTF2_EvtWriter_Enter(writer_, nullptr, event.time, region));
    if (event.comm != nullptr) event.is_fence ? write_fence(event) : write_collective(event);
    if (event.type == Event::leave) check(OTF2_EvtWriter_Leave(writer_, nullptr, event.time, region));
  }

  void write_collective(const Event& event) {
    auto [operation, role] = collective_kinds[static_cast<size_t>(event.collective)];
    if (event.type != Event::completion) roles_[open_place_] = role;
    if (event.type == Event::request)
      return check(OTF2_EvtWriter_NonBlockingCollectiveRequest(writer_, nullptr, event.time, event.id));
    if (event.type == Event::enter)
      return check(OTF2_EvtWriter_MpiCollectiveBegin(writer_, nullptr, event.time));
    uint32_t root = OTF2_COLLECTIVE_ROOT_NONE;
    if ((role == OTF2_REGION_ROLE_COLL_ONE2ALL || role == OTF2_REGION_ROLE_COLL_ALL2ONE) &&
        event.peer != proc_null)
      root = event.comm->position_of(event.peer == inter_root ? rank_
                                                              : event.comm->world_peer(rank_, event.peer));
    if (event.type == Event::completion)
      return check(OTF2_EvtWriter_NonBlockingCollectiveComplete(writer_, nullptr, event.time, operation,
                                                                number_of(event.comm), root, event.bytes,
                                                                event.bytes_received, event.id));
    check(OTF2_EvtWriter_MpiCollectiveEnd(writer_, nullptr, event.time, operation, number_of(event.comm),
                                          root, event.bytes, event.bytes_received));
  }

  uint32_t window_of(const Event& event) {
    return window_numbers_.try_emplace(number_of(event.comm), window_numbers_.size()).first->second;
  }

  void write_fence(const Event& event) {
    roles_[event.place] = OTF2_REGION_ROLE_RMA;
    if (event.type == Event::enter)
      return check(OTF2_EvtWriter_RmaCollectiveBegin(writer_, nullptr, event.time));
    check(OTF2_EvtWriter_RmaCollectiveEnd(writer_, nullptr, event.time, OTF2_COLLECTIVE_OP_BARRIER,
                                          OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY,
                                          window_of(event), OTF2_COLLECTIVE_ROOT_NONE, 0, 0));
  }

  void write_message(const Event& event) {
    bool internal = event.traffic == Traffic::collective;
    const Communicator* comm = internal ? &world_ : event.comm;
    uint32_t tag = internal ? collective_tag : event.tag;
    uint32_t peer = comm->position_of(event.peer);
    if (!internal && event.type != Event::arrival) roles_[open_place_] = OTF2_REGION_ROLE_POINT2POINT;
    if (event.type == Event::request)
      check(OTF2_EvtWriter_MpiIrecvRequest(writer_, nullptr, event.time, event.id));
    else if (event.type == Event::departure)
      check(OTF2_EvtWriter_MpiSend(writer_, nullptr, event.time, peer, number_of(comm), tag, event.bytes));
    else if (event.has_request)
      check(OTF2_EvtWriter_MpiIrecv(writer_, nullptr, event.time, peer, number_of(comm), tag, event.bytes,
                                    event.id));
    else
      check(OTF2_EvtWriter_MpiRecv(writer_, nullptr, event.time, peer, number_of(comm), tag, event.bytes));
  }

  // OTF2 has both ends of a one-sided message on its origin.
  void write_one_sided(const Event& event) {
    if (event.type != Event::request && event.type != Event::completion) return;
    uint32_t window = window_of(event);
    if (event.type == Event::completion)
      return check(OTF2_EvtWriter_RmaOpCompleteNonBlocking(writer_, nullptr, event.time, window, event.id));
    roles_[open_place_] = OTF2_REGION_ROLE_RMA;
    check((event.is_put ? OTF2_EvtWriter_RmaPut : OTF2_EvtWriter_RmaGet)(
        writer_, nullptr, event.time, window, event.comm->position_of(event.peer), event.bytes, event.id));
  }

  OTF2_StringRef string(const std::string& text) {
    auto [entry, is_new] = strings_.try_emplace(text, strings_.size());
    if (is_new)
      check(OTF2_GlobalDefWriter_WriteString(definitions_, entry->second, plain_text(text).c_str()));
    return entry->second;
  }

  void define_ranks() {
    const Scenario& scenario = job_.scenario;
    check(OTF2_GlobalDefWriter_WriteSystemTreeNode(definitions_, 0, string(scenario.description),
                                                   string("machine"), OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    std::map<HostId, uint32_t> nodes;
    for (HostId host : *scenario.host_of_rank)
      if (auto [node, is_new] = nodes.try_emplace(host, nodes.size() + 1); is_new)
        check(OTF2_GlobalDefWriter_WriteSystemTreeNode(
            definitions_, node->second, string(scenario.platform->host_name(host)), string("node"), 0));
    for (Rank rank = 0; rank < world_.size(); ++rank) {
      OTF2_StringRef name = string(fmt::format("rank {}", rank));
      check(OTF2_GlobalDefWriter_WriteLocationGroup(
          definitions_, rank, name, OTF2_LOCATION_GROUP_TYPE_PROCESS, nodes[(*scenario.host_of_rank)[rank]],
          OTF2_UNDEFINED_LOCATION_GROUP));
      check(OTF2_GlobalDefWriter_WriteLocation(definitions_, rank, name, OTF2_LOCATION_TYPE_CPU_THREAD,
                                               event_counts_[rank], rank));
    }
  }

  void define_regions() {
    for (report::PlaceId id = 1; id < events_.places.size(); ++id) {
      const report::Place& place = events_.places[id];
      bool is_call = place.call != "compute" && place.call != "sleep";
      OTF2_StringRef name = string(place.call);
      OTF2_StringRef caller = string(place.function);
      OTF2_StringRef file = place.file.empty() ? OTF2_UNDEFINED_STRING : string(place.file);
      check(OTF2_GlobalDefWriter_WriteRegion(definitions_, id - 1, name, name, caller,
                                             is_call ? roles_[id] : OTF2_RegionRole{OTF2_REGION_ROLE_CODE},
                                             is_call ? OTF2_PARADIGM_MPI : OTF2_PARADIGM_USER,
                                             OTF2_REGION_FLAG_NONE, file, place.line, place.line));
    }
  }

  // An inter-communicator is given as one group, of both its sides.
  void define_communicators() {
    auto define_group = [&](uint32_t number, OTF2_GroupType type, const Communicator& comm) {
      std::vector<uint64_t> members(comm.size());
      for (Rank position = 0; position < comm.size(); ++position) members[position] = comm.member(position);
      check(OTF2_GlobalDefWriter_WriteGroup(definitions_, number, string(""), type, OTF2_PARADIGM_MPI,
                                            OTF2_GROUP_FLAG_NONE, members.size(), members.data()));
    };
    define_group(0, OTF2_GROUP_TYPE_COMM_LOCATIONS, world_);
    for (uint32_t number = 0; number < comms_.size(); ++number) {
      define_group(number + 1, OTF2_GROUP_TYPE_COMM_GROUP, *comms_[number]);
      OTF2_StringRef name = string(number == 0 ? "MPI_COMM_WORLD" : fmt::format("communicator {}", number));
      check(OTF2_GlobalDefWriter_WriteComm(definitions_, number, name, number + 1, OTF2_UNDEFINED_COMM,
                                           OTF2_COMM_FLAG_NONE));
    }
    std::vector<uint32_t> comm_of_window(window_numbers_.size());
    for (auto [comm, window] : window_numbers_) comm_of_window[window] = comm;
    for (uint32_t window = 0; window < comm_of_window.size(); ++window)
      check(OTF2_GlobalDefWriter_WriteRmaWin(definitions_, window, string(fmt::format("window {}", window)),
                                             comm_of_window[window], OTF2_RMA_WIN_FLAG_NONE));
  }

  const ExportJob& job_;
  const viewers::Events& events_;
  Communicator world_;
  OTF2_Archive* archive_ = nullptr;
  OTF2_EvtWriter* writer_ = nullptr;
  OTF2_GlobalDefWriter* definitions_ = nullptr;
  Rank rank_ = -1;
  report::PlaceId open_place_ = 0;
  std::vector<uint64_t> event_counts_;
  std::vector<OTF2_RegionRole> roles_;  // By place.
  std::vector<const Communicator*> comms_;
  std::map<uint64_t, uint32_t> comm_numbers_;
  std::map<uint32_t, uint32_t> window_numbers_;  // By the number of their communicator.
  std::map<std::string, OTF2_StringRef> strings_;
};

}  // namespace

std::string export_otf2(const ExportJob& job) {
  viewers::Events events = viewers::collect_events(job, viewers::Order::by_rank);
  Otf2Archive archive(job, events);
  events.sorted.drain([&](const Event& event) { archive.write(event); });
  archive.finish();
  return fmt::format("{} Open {}/traces.otf2 in Vampir or ViTE, or read it with otf2-print.",
                     events.summary(), job.destination);
}

}  // namespace ti
