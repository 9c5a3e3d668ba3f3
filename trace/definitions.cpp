#include "trace/definitions.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <mutex>
#include <numeric>
#include <set>

namespace ti {
namespace {

struct BasicType {
  const char* name;
  int simgrid_size;
};

// Indexed by TI code.
constexpr BasicType basic_types[] = {{"DOUBLE", 8},
                                     {"INT", 4},
                                     {"CHAR", 1},
                                     {"SHORT", 2},
                                     {"LONG", 8},
                                     {"FLOAT", 4},
                                     {"BYTE", 1},
                                     {"LONG_LONG", 8},
                                     {"SIGNED_CHAR", 1},
                                     {"UNSIGNED_CHAR", 1},
                                     {"UNSIGNED_SHORT", 2},
                                     {"UNSIGNED", 4},
                                     {"UNSIGNED_LONG", 8},
                                     {"UNSIGNED_LONG_LONG", 8},
                                     {"LONG_DOUBLE", 16},
                                     {"WCHAR", 4},
                                     {"C_BOOL", 1},
                                     {"INT8_T", 1},
                                     {"INT16_T", 2},
                                     {"INT32_T", 4},
                                     {"INT64_T", 8},
                                     {"UINT8_T", 1},
                                     {"UINT16_T", 2},
                                     {"UINT32_T", 4},
                                     {"UINT64_T", 8},
                                     {"C_FLOAT_COMPLEX", 8},
                                     {"C_DOUBLE_COMPLEX", 16},
                                     {"C_LONG_DOUBLE_COMPLEX", 32},
                                     {"AINT", 8},
                                     {"OFFSET", 8},
                                     {"FLOAT_INT", 8},
                                     {"LONG_INT", 16},
                                     {"DOUBLE_INT", 16},
                                     {"SHORT_INT", 8},
                                     {"2INT", 8},
                                     {"2FLOAT", 8},
                                     {"2DOUBLE", 16},
                                     {"2LONG", 16},
                                     {"REAL", 4},
                                     {"REAL4", 4},
                                     {"REAL8", 8},
                                     {"REAL16", 16},
                                     {"COMPLEX8", 8},
                                     {"COMPLEX16", 16},
                                     {"COMPLEX32", 16},
                                     {"INTEGER1", 4},
                                     {"INTEGER2", 2},
                                     {"INTEGER4", 4},
                                     {"INTEGER8", 8},
                                     {"INTEGER16", 16},
                                     {"LONG_DOUBLE_INT", 32},
                                     {"CXX_BOOL", 1},
                                     {"CXX_FLOAT_COMPLEX", 8},
                                     {"CXX_DOUBLE_COMPLEX", 16},
                                     {"CXX_LONG_DOUBLE_COMPLEX", 32},
                                     {"UB", 0},
                                     {"LB", 0},
                                     {"PACKED", 1},
                                     {"PTR", 8},
                                     {"COUNT", 8}};
constexpr int basic_type_count = std::size(basic_types);

}  // namespace

const Datatype byte_type{byte_code, 1};

std::string Site::location() const { return Frame{file, line}.location(); }

const Datatype* simgrid_datatype(int code) {
  static const std::vector<Datatype> types = [] {
    std::vector<Datatype> all;
    for (const BasicType& type : basic_types)
      all.push_back({static_cast<int32_t>(all.size()), type.simgrid_size});
    return all;
  }();
  if (code == byte_code) return &byte_type;
  return code >= 0 && code < basic_type_count ? &types[code] : nullptr;
}

std::string datatype_name(int code) {
  return code >= 0 && code < basic_type_count ? std::string("MPI_") + basic_types[code].name
                                              : "a derived type";
}

Communicator::Communicator(uint64_t id, std::vector<Rank> members, Rank first_group_size)
    : id_(id),
      size_(static_cast<Rank>(members.size())),
      first_group_size_(first_group_size),
      members_(std::move(members)),
      by_world_rank_(members_.size()) {
  std::iota(by_world_rank_.begin(), by_world_rank_.end(), 0);
  std::sort(by_world_rank_.begin(), by_world_rank_.end(),
            [&](Rank a, Rank b) { return members_[a] < members_[b]; });
}

Rank Communicator::search(Rank world_rank) const {
  auto found = std::partition_point(by_world_rank_.begin(), by_world_rank_.end(),
                                    [&](Rank position) { return members_[position] < world_rank; });
  return found != by_world_rank_.end() && members_[*found] == world_rank ? *found : -1;
}

Communicator::Group Communicator::local_group(Rank world_rank) const {
  if (!is_inter() || position_of(world_rank) < first_group_size_) return {0, first_group_size_};
  return {first_group_size_, size_ - first_group_size_};
}

Communicator::Group Communicator::peer_group(Rank world_rank) const {
  if (!is_inter() || position_of(world_rank) >= first_group_size_) return {0, first_group_size_};
  return {first_group_size_, size_ - first_group_size_};
}

struct Definitions::Tables {
  std::mutex mutex;
  std::set<Site> sites;
  std::set<Datatype> types;
  std::set<std::string> labels;
  std::map<uint64_t, Communicator> communicators;
};

Definitions::Definitions() : tables_(std::make_unique<Tables>()) {}
Definitions::~Definitions() = default;

const Site* Definitions::intern(const Site& site) {
  std::lock_guard lock(tables_->mutex);
  return &*tables_->sites.insert(site).first;
}

const Datatype* Definitions::intern(const Datatype& type) {
  if (const Datatype* basic = simgrid_datatype(type.code); basic != nullptr && *basic == type) return basic;
  std::lock_guard lock(tables_->mutex);
  return &*tables_->types.insert(type).first;
}

const std::string* Definitions::intern_label(std::string_view label) {
  std::lock_guard lock(tables_->mutex);
  return &*tables_->labels.emplace(label).first;
}

const Communicator* Definitions::intern(Communicator comm) {
  std::lock_guard lock(tables_->mutex);
  uint64_t id = comm.id();
  return &tables_->communicators.try_emplace(id, std::move(comm)).first->second;
}

const Communicator* Definitions::find_communicator(uint64_t id) const {
  std::lock_guard lock(tables_->mutex);
  auto found = tables_->communicators.find(id);
  return found == tables_->communicators.end() ? nullptr : &found->second;
}

}  // namespace ti
