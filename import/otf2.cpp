// OTF2, as Score-P, EZTrace and our own export write it. Each rank is read from its main thread's location.

#include <fmt/core.h>
#include <otf2/otf2.h>

#include <exception>
#include <map>
#include <memory>

#include "import/steps.h"
#include "support/text.h"

namespace ti::foreign {
namespace {

// Our export gives this to the messages inside collectives.
constexpr uint32_t inner_tag = UINT32_MAX - 1;

template <class Object, auto destroy>
using Owned = std::unique_ptr<Object, decltype([](Object* object) { destroy(object); })>;

// The library's callbacks are C functions, so an exception has to wait outside.
struct Guarded {
  template <class Work>
  OTF2_CallbackCode guard(Work work) {
    try {
      work();
      return OTF2_CALLBACK_SUCCESS;
    } catch (...) {
      failure = std::current_exception();
      return OTF2_CALLBACK_INTERRUPT;
    }
  }
  void check(bool succeeded, const std::string& what) const {
    if (failure) std::rethrow_exception(failure);
    if (!succeeded)
      run.refuse(
          fmt::format("cannot read {}: the archive is cut off or damaged, or a file of it is missing", what));
  }

  Run& run;
  std::exception_ptr failure;
};

struct Otf2Definitions : Guarded {
  struct Region {
    OTF2_StringRef name, description, file;
    uint32_t line;
    OTF2_Paradigm paradigm;
  };
  struct Group {
    bool is_self;
    bool names_world_ranks;  // Events do, instead of ranks within the group.
    std::vector<Rank> members;
  };
  struct Location {
    uint64_t events;
    OTF2_LocationGroupRef process;
  };

  template <class Map>
  const auto& find(const Map& map, uint64_t key, const char* what) const {
    auto found = map.find(key);
    if (found == map.end())
      run.refuse(fmt::format("the archive uses {} {}, which it does not define", what, key));
    return found->second;
  }
  std::string text(OTF2_StringRef ref) const { return strings.contains(ref) ? strings.at(ref) : ""; }

  void read(OTF2_Reader* reader) {
    using Self = Otf2Definitions;
    Owned<OTF2_GlobalDefReaderCallbacks, OTF2_GlobalDefReaderCallbacks_Delete> callbacks(
        OTF2_GlobalDefReaderCallbacks_New());
    auto* on = callbacks.get();
    OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(on, call<&Self::clock>);
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(on, call<&Self::string>);
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(on, call<&Self::region>);
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(on, call<&Self::location>);
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(on, call<&Self::group>);
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(on, call<&Self::comm>);
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(on, call<&Self::inter_comm>);
    OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(on, call<&Self::window>);
    OTF2_GlobalDefReader* definitions = OTF2_Reader_GetGlobalDefReader(reader);
    uint64_t count = 0;
    check(definitions != nullptr &&
              OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, on, this) == OTF2_SUCCESS &&
              OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count) == OTF2_SUCCESS &&
              ticks_a_second != 0,
          "the definitions");
  }

  uint64_t ticks_a_second = 0;
  uint64_t first_tick = 0;
  std::map<uint64_t, std::string> strings;
  std::map<uint64_t, Region> regions;
  std::map<uint64_t, Location> locations;
  std::vector<OTF2_LocationRef> location_of_rank;
  std::map<uint64_t, Group> groups;  // MPI's.
  std::map<uint64_t, std::vector<OTF2_GroupRef>> comms;
  std::map<uint64_t, OTF2_CommRef> windows;

 private:
  template <auto method, class... Fields>
  static OTF2_CallbackCode call(void* self, Fields... fields) {
    auto* definitions = static_cast<Otf2Definitions*>(self);
    return definitions->guard([&] { (definitions->*method)(fields...); });
  }

  void clock(uint64_t resolution, uint64_t offset, uint64_t, uint64_t) {
    ticks_a_second = resolution;
    first_tick = offset;
  }
  void string(OTF2_StringRef ref, const char* text) { strings[ref] = text; }
  void region(OTF2_RegionRef ref, OTF2_StringRef name, OTF2_StringRef, OTF2_StringRef description,
              OTF2_RegionRole, OTF2_Paradigm paradigm, OTF2_RegionFlag, OTF2_StringRef file, uint32_t line,
              uint32_t) {
    regions[ref] = {name, description, file, line, paradigm};
  }
  void location(OTF2_LocationRef ref, OTF2_StringRef, OTF2_LocationType type, uint64_t events,
                OTF2_LocationGroupRef process) {
    if (type == OTF2_LOCATION_TYPE_CPU_THREAD) locations[ref] = {events, process};
  }
  void group(OTF2_GroupRef ref, OTF2_StringRef, OTF2_GroupType type, OTF2_Paradigm paradigm,
             OTF2_GroupFlag flags, uint32_t size, const uint64_t* members) {
    if (paradigm != OTF2_PARADIGM_MPI) return;
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS) return location_of_rank.assign(members, members + size);
    groups[ref] = {type == OTF2_GROUP_TYPE_COMM_SELF,
                   (flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS) != 0,
                   {members, members + size}};
  }
  void window(OTF2_RmaWinRef ref, OTF2_StringRef, OTF2_CommRef comm, OTF2_RmaWinFlag) { windows[ref] = comm; }
  void comm(OTF2_CommRef ref, OTF2_StringRef, OTF2_GroupRef group, OTF2_CommRef, OTF2_CommFlag) {
    comms[ref] = {group};
  }
  void inter_comm(OTF2_CommRef ref, OTF2_StringRef, OTF2_GroupRef one, OTF2_GroupRef other, OTF2_CommRef,
                  OTF2_CommFlag) {
    comms[ref] = {one, other};
  }
};

class Otf2Events : Guarded {
 public:
  explicit Otf2Events(const Otf2Definitions& definitions) : Guarded{definitions.run}, defined_(definitions) {
    using Self = Otf2Events;
    auto* on = callbacks_.get();
    OTF2_EvtReaderCallbacks_SetEnterCallback(on, call<&Self::enter>);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(on, call<&Self::leave>);
    OTF2_EvtReaderCallbacks_SetCallingContextEnterCallback(on, call<&Self::enter_context>);
    OTF2_EvtReaderCallbacks_SetBufferFlushCallback(on, call<&Self::flush>);
    OTF2_EvtReaderCallbacks_SetMeasurementOnOffCallback(on, call<&Self::switch_measurement>);
    OTF2_EvtReaderCallbacks_SetMpiSendCallback(on, call<&Self::send>);
    OTF2_EvtReaderCallbacks_SetMpiIsendCallback(on, call<&Self::isend>);
    OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(on, call<&Self::end_isend>);
    OTF2_EvtReaderCallbacks_SetMpiRecvCallback(on, call<&Self::recv>);
    OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(on, call<&Self::start_irecv>);
    OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(on, call<&Self::end_irecv>);
    OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(on, call<&Self::cancel>);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(on, call<&Self::collective>);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(on, call<&Self::start_collective>);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(on, call<&Self::end_collective>);
    OTF2_EvtReaderCallbacks_SetRmaPutCallback(on, call<&Self::put>);
    OTF2_EvtReaderCallbacks_SetRmaGetCallback(on, call<&Self::get>);
    OTF2_EvtReaderCallbacks_SetRmaAtomicCallback(on, call<&Self::atomic>);
    OTF2_EvtReaderCallbacks_SetRmaCollectiveEndCallback(on, call<&Self::fence>);
    // In their order, so that the first with all ranks is the world.
    for (const auto& [ref, groups] : defined_.comms)
      if (defined_.groups.contains(groups[0]) &&
          std::ssize(defined_.groups.at(groups[0]).members) == run.info.ranks)
        communicator(ref);
  }

  void read(OTF2_Reader* reader, Rank rank) {
    rank_ = rank;
    started_ = false;
    functions_.clear();
    depth_in_mpi_ = 0;
    OTF2_LocationRef location = defined_.location_of_rank[rank];
    std::string what = fmt::format("the events of rank {}", rank);
    OTF2_EvtReader* events = OTF2_Reader_GetEvtReader(reader, location);
    check(events != nullptr, what);
    uint64_t count = 0;
    // These map the rank's own numbers and clock to the archive's.
    if (OTF2_DefReader* mappings = OTF2_Reader_GetDefReader(reader, location)) {
      check(OTF2_Reader_ReadAllLocalDefinitions(reader, mappings, &count) == OTF2_SUCCESS, what);
      OTF2_Reader_CloseDefReader(reader, mappings);
    }
    check(OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks_.get(), this) == OTF2_SUCCESS &&
              OTF2_Reader_ReadAllLocalEvents(reader, events, &count) == OTF2_SUCCESS &&
              count >= defined_.find(defined_.locations, location, "location").events,
          what);
    OTF2_Reader_CloseEvtReader(reader, events);
    if (!started_) run.begin_rank(rank, now_);
    while (!requests_.empty()) give_up(requests_.begin()->first);
    run.end_rank(now_);
  }

 private:
  using Type = Record::Type;

  template <auto method, class... Fields>
  static OTF2_CallbackCode call(OTF2_LocationRef, OTF2_TimeStamp ticks, uint64_t, void* self,
                                OTF2_AttributeList*, Fields... fields) {
    auto* events = static_cast<Otf2Events*>(self);
    return events->guard([&] {
      events->now_ = events->nanoseconds(ticks);
      if (!std::exchange(events->started_, true)) events->run.begin_rank(events->rank_, events->now_);
      (events->*method)(fields...);
    });
  }

  int64_t nanoseconds(OTF2_TimeStamp ticks) const {
    long double time =
        (static_cast<long double>(ticks) - defined_.first_tick) * 1e9L / defined_.ticks_a_second;
    if (std::abs(time) > 1e18L) run.refuse(fmt::format("a time on rank {} is out of range", rank_));
    return std::llround(time);
  }

  // Null if the region is no MPI call. Only our export knows a call's own line; else it is that of its
  // function.
  const Site* site_of(OTF2_RegionRef ref) {
    OTF2_RegionRef caller = functions_.empty() ? OTF2_UNDEFINED_REGION : functions_.back();
    auto [entry, is_new] = sites_.try_emplace({ref, caller});
    if (!is_new) return entry->second;
    const Otf2Definitions::Region& region = defined_.find(defined_.regions, ref, "region");
    Site site{defined_.text(region.name)};
    if (run.tracer == Tracer::eztrace && site.call.starts_with("mpi_") && site.call.ends_with('_') &&
        site.call.size() > 5)
      site.call =
          fmt::format("MPI_{:c}{}", std::toupper(site.call[4]), site.call.substr(5, site.call.size() - 6));
    if (!site.call.starts_with("MPI_") || region.paradigm == OTF2_PARADIGM_COMPILER) return nullptr;
    if (run.tracer == Tracer::ticc) {
      site = {site.call, defined_.text(region.file), region.line, defined_.text(region.description)};
    } else if (caller != OTF2_UNDEFINED_REGION && run.tracer != Tracer::eztrace) {
      const Otf2Definitions::Region& function = defined_.regions.at(caller);
      site = {site.call, defined_.text(function.file), function.line, defined_.text(function.name)};
    }
    return entry->second = run.definitions.intern(site);
  }

  void enter(OTF2_RegionRef region) {
    if (depth_in_mpi_ > 0) {
      ++depth_in_mpi_;
    } else if (const Site* site = site_of(region)) {
      depth_in_mpi_ = 1;
      run.enter(now_, site);
    } else {
      functions_.push_back(region);
    }
  }

  void leave(OTF2_RegionRef) {
    if (depth_in_mpi_ == 0 && !functions_.empty()) functions_.pop_back();
    if (depth_in_mpi_ > 0 && --depth_in_mpi_ == 0) run.leave(now_);
  }

  void enter_context(OTF2_CallingContextRef, uint32_t) {
    run.refuse(
        "the archive has calling contexts, which cannot be imported; trace with "
        "SCOREP_ENABLE_UNWINDING=false");
  }

  void flush(OTF2_TimeStamp end) { run.skip(now_, nanoseconds(end)); }

  void switch_measurement(OTF2_MeasurementMode mode) {
    if (mode != OTF2_MEASUREMENT_ON) {
      off_since_ = now_;
      run.warnings.add(partly_measured, run.where(run.start(Type::call)));
    } else {
      run.skip(off_since_, now_);
    }
  }

  const Communicator* communicator(OTF2_CommRef ref) {
    const std::vector<OTF2_GroupRef>& groups = defined_.find(defined_.comms, ref, "communicator");
    const Otf2Definitions::Group& first = defined_.find(defined_.groups, groups[0], "group");
    auto [entry, is_new] = communicators_.try_emplace({ref, first.is_self ? rank_ : 0});
    if (!is_new) return entry->second;
    std::vector<Rank> members = first.is_self ? std::vector{rank_} : first.members;
    size_t first_size = members.size();
    if (groups.size() > 1)
      for (Rank member : defined_.find(defined_.groups, groups[1], "group").members)
        members.push_back(member);
    return entry->second = run.define_communicator(std::move(members), first_size);
  }

  Rank world_rank(OTF2_CommRef ref, const Communicator& comm, uint32_t peer) const {
    if (comm.position_of(rank_) >= 0) {
      bool is_world_rank = defined_.groups.at(defined_.comms.at(ref)[0]).names_world_ranks;
      if (is_world_rank && peer < static_cast<uint32_t>(run.info.ranks) &&
          comm.position_of(static_cast<Rank>(peer)) >= 0)
        return static_cast<Rank>(peer);
      if (!is_world_rank && peer < static_cast<uint32_t>(comm.peer_group(rank_).size))
        return comm.world_peer(rank_, static_cast<Rank>(peer));
    }
    return proc_null;
  }

  // False if nothing moves, as with MPI_PROC_NULL.
  bool address(Record& record, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes) {
    if (run.tracer == Tracer::ticc && tag == inner_tag) return false;
    record.comm = communicator(comm);
    record.peer = world_rank(comm, *record.comm, peer);
    record.tag = static_cast<int32_t>(tag & INT32_MAX);
    record.bytes = static_cast<int64_t>(bytes);
    return record.peer != proc_null;
  }

  void add_message(Record record, bool ends, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes) {
    if (ends) run.end(record);
    if (address(record, peer, comm, tag, bytes)) run.add(record);
  }

  // Our export has no requests for sends.
  void send(uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes) {
    add_message(run.start(Type::send), !run.call_kind().immediate, peer, comm, tag, bytes);
  }
  void recv(uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes) {
    add_message(run.start(Type::recv), true, peer, comm, tag, bytes);
  }

  void isend(uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes, uint64_t request) {
    if (Record record = run.start(Type::send); address(record, peer, comm, tag, bytes)) keep(request, record);
  }
  void end_isend(uint64_t request) {
    if (auto entry = requests_.find(request); entry != requests_.end()) run.end(entry->second);
    give_up(request);
  }

  void start_irecv(uint64_t request) { keep(request, run.start(Type::blank_recv)); }
  void end_irecv(uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t bytes, uint64_t request) {
    add_message(take(request, Type::recv), true, peer, comm, tag, bytes);
  }
  void cancel(uint64_t request) { requests_.erase(request); }

  void add_collective(Record record, OTF2_CommRef comm, uint32_t root, uint64_t sent, uint64_t received,
                      std::optional<Collective> kind) {
    record.comm = communicator(comm);
    if (!kind || record.comm->is_inter()) return;
    record.collective = *kind;
    record.peer = world_rank(comm, *record.comm, root);
    record.bytes = static_cast<int64_t>(sent);
    record.received = static_cast<int64_t>(received);
    run.end(record);
    run.add(record);
  }

  // OTF2 numbers the operations otherwise than we do. For the making of a communicator, the call's name tells
  // more.
  std::optional<Collective> collective_of(OTF2_CollectiveOp operation, const Site* site) {
    using enum Collective;
    constexpr Collective kinds[] = {barrier,
                                    bcast,
                                    gather,
                                    gatherv,
                                    scatter,
                                    scatterv,
                                    allgather,
                                    allgatherv,
                                    alltoall,
                                    alltoallv,
                                    alltoallw,
                                    allreduce,
                                    reduce,
                                    reduce_scatter,
                                    scan,
                                    exscan,
                                    reduce_scatter_block};
    static_assert(std::size(kinds) == OTF2_COLLECTIVE_OP_CREATE_HANDLE);
    if (operation < std::size(kinds)) return kinds[operation];
    std::optional<Collective> named = run.kind_of(site).collective;
    return named || run.tracer != Tracer::ticc ? named : duplicate;  // As for a window or a file.
  }

  void collective(OTF2_CollectiveOp operation, OTF2_CommRef comm, uint32_t root, uint64_t sent,
                  uint64_t received) {
    // EZTrace may end a nonblocking one in a later call, with nothing to tie the two together.
    if (run.call_kind().ends_requests()) return;
    Record record = run.start(Type::collective);
    add_collective(record, comm, root, sent, received, collective_of(operation, record.site));
  }
  void start_collective(uint64_t request) { keep(request, run.start(Type::collective)); }
  void end_collective(OTF2_CollectiveOp operation, OTF2_CommRef comm, uint32_t root, uint64_t sent,
                      uint64_t received, uint64_t request) {
    Record record = take(request, Type::collective);
    add_collective(record, comm, root, sent, received, collective_of(operation, record.site));
  }

  // Windows of other models than MPI, such as CUDA's, come outside MPI calls.
  void access(Rma kind, OTF2_RmaWinRef window, uint32_t target, uint64_t sent, uint64_t received) {
    Record record = run.start(Type::one_sided);
    if (!run.in_call() ||
        !address(record, target, defined_.find(defined_.windows, window, "window"), 0, sent))
      return;
    record.rma = kind;
    record.received = static_cast<int64_t>(received);
    run.warn(record,
             "of one-sided epochs only fences are imported; assumed that opening one is free, and that "
             "closing one waits for all the rank's operations");
    run.add(record);
  }
  void put(OTF2_RmaWinRef window, uint32_t target, uint64_t bytes, uint64_t) {
    access(Rma::put, window, target, bytes, 0);
  }
  void get(OTF2_RmaWinRef window, uint32_t target, uint64_t bytes, uint64_t) {
    access(Rma::get, window, target, 0, bytes);
  }
  void atomic(OTF2_RmaWinRef window, uint32_t target, OTF2_RmaAtomicType, uint64_t sent, uint64_t received,
              uint64_t) {
    access(received == 0 ? Rma::accumulate : Rma::get_accumulate, window, target, sent, received);
  }
  void fence(OTF2_CollectiveOp operation, OTF2_RmaSyncLevel, OTF2_RmaWinRef window, uint32_t root, uint64_t,
             uint64_t) {
    if (operation == OTF2_COLLECTIVE_OP_BARRIER && run.in_call())
      collective(operation, defined_.find(defined_.windows, window, "window"), root, 0, 0);
  }

  void keep(uint64_t request, const Record& record) {
    give_up(request);
    requests_.emplace(request, record);
  }

  // A request that the trace does not start, starts where it ends.
  Record take(uint64_t request, Type type) {
    auto entry = requests_.extract(request);
    Record record = entry ? entry.mapped() : run.start(type);
    record.type = type;
    return record;
  }

  // Adds what is known of it.
  void give_up(uint64_t request) {
    if (auto entry = requests_.extract(request); entry && entry.mapped().type != Type::collective)
      run.add(entry.mapped());
  }

  const Otf2Definitions& defined_;
  Owned<OTF2_EvtReaderCallbacks, OTF2_EvtReaderCallbacks_Delete> callbacks_{OTF2_EvtReaderCallbacks_New()};
  std::map<std::pair<OTF2_RegionRef, OTF2_RegionRef>, const Site*> sites_;  // By region and caller.
  std::map<std::pair<OTF2_CommRef, Rank>, const Communicator*> communicators_;
  Rank rank_ = 0;
  bool started_ = false;
  int64_t now_ = 0;
  int64_t off_since_ = 0;
  std::vector<OTF2_RegionRef> functions_;
  int depth_in_mpi_ = 0;
  std::map<uint64_t, Record> requests_;
};

Tracer tracer_of(OTF2_Reader* reader, const Otf2Definitions& definitions) {
  char* name = nullptr;
  OTF2_Reader_GetCreator(reader, &name);
  std::unique_ptr<char, decltype(&std::free)> creator(name, std::free);
  if (name != nullptr && std::string_view(name) == "ticc") return Tracer::ticc;
  // It leaves the creator empty.
  for (const auto& [ref, region] : definitions.regions)
    if (definitions.text(region.name) == "EZTrace finalize") return Tracer::eztrace;
  return Tracer::score_p;
}

}  // namespace

void read_otf2(const std::string& path, Run& run) {
  // Its own messages name its source files.
  OTF2_Error_RegisterCallback([](void*, const char*, uint64_t, const char*, OTF2_ErrorCode code, const char*,
                                 va_list) { return code; },
                              nullptr);
  Otf2Definitions definitions{{run}};
  Owned<OTF2_Reader, OTF2_Reader_Close> reader(OTF2_Reader_Open(path.c_str()));
  definitions.check(
      reader != nullptr && OTF2_Reader_SetSerialCollectiveCallbacks(reader.get()) == OTF2_SUCCESS, "it");
  definitions.read(reader.get());
  if (definitions.location_of_rank.empty()) run.refuse("the trace has no MPI ranks");
  run.set_ranks(std::ssize(definitions.location_of_rank));
  run.tracer = tracer_of(reader.get(), definitions);
  if (definitions.locations.size() > definitions.location_of_rank.size())
    run.warnings.add(only_main_threads, path);

  for (OTF2_LocationRef location : definitions.location_of_rank)
    OTF2_Reader_SelectLocation(reader.get(), location);
  definitions.check(OTF2_Reader_OpenDefFiles(reader.get()) == OTF2_SUCCESS &&
                        OTF2_Reader_OpenEvtFiles(reader.get()) == OTF2_SUCCESS,
                    "the events");
  Otf2Events events(definitions);
  for (Rank rank = 0; rank < run.info.ranks; ++rank) events.read(reader.get(), rank);
}

}  // namespace ti::foreign
