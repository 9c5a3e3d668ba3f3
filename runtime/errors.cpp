#include "runtime/errors.h"

#include <cstdio>

#include "runtime/endings.h"
#include "runtime/stream.h"

namespace ti::runtime {
namespace {

struct ErrorClass {
  int value;
  const char* name;
  const char* argument;  // That is at fault, if the class says so.
  bool is_mishap;
};

#define TI_ERROR(name, argument) {MPI_ERR_##name, "MPI_ERR_" #name, argument, false}
#define TI_MISHAP(name) {MPI_ERR_##name, "MPI_ERR_" #name, nullptr, true}
// clang-format off
constexpr ErrorClass error_classes[] = {
    TI_ERROR(BUFFER, "buf"), TI_ERROR(COUNT, "count"), TI_ERROR(TYPE, "datatype"), TI_ERROR(TAG, "tag"),
    TI_ERROR(COMM, "comm"), TI_ERROR(RANK, "rank"), TI_ERROR(REQUEST, "request"), TI_ERROR(ROOT, "root"),
    TI_ERROR(GROUP, "group"), TI_ERROR(OP, "op"), TI_ERROR(TOPOLOGY, "comm"), TI_ERROR(DIMS, "dims"),
    TI_ERROR(ARG, "an argument"), TI_ERROR(INFO, "info"), TI_ERROR(INFO_KEY, "key"), TI_ERROR(INFO_NOKEY, "key"),
    TI_ERROR(INFO_VALUE, "value"), TI_ERROR(KEYVAL, "keyval"), TI_ERROR(WIN, "win"), TI_ERROR(BASE, "base"),
    TI_ERROR(DISP, "disp"), TI_ERROR(SIZE, "size"), TI_ERROR(LOCKTYPE, "lock_type"), TI_ERROR(ASSERT, "assert"),
    TI_ERROR(FILE, "fh"), TI_ERROR(AMODE, "amode"), TI_ERROR(RMA_RANGE, "disp"), TI_ERROR(RMA_FLAVOR, "win"),
    TI_ERROR(RMA_SYNC, nullptr), TI_ERROR(RMA_CONFLICT, nullptr), TI_ERROR(TRUNCATE, nullptr),
    TI_ERROR(IN_STATUS, nullptr), TI_ERROR(OTHER, nullptr), TI_ERROR(INTERN, nullptr),
    TI_MISHAP(ACCESS), TI_MISHAP(IO), TI_MISHAP(NO_SUCH_FILE), TI_MISHAP(NO_SPACE), TI_MISHAP(QUOTA),
    TI_MISHAP(FILE_EXISTS), TI_MISHAP(FILE_IN_USE), TI_MISHAP(BAD_FILE), TI_MISHAP(READ_ONLY),
    TI_MISHAP(UNSUPPORTED_DATAREP), TI_MISHAP(UNSUPPORTED_OPERATION), TI_MISHAP(NO_MEM), TI_MISHAP(RMA_SHARED),
    TI_MISHAP(RMA_ATTACH), TI_MISHAP(SPAWN), TI_MISHAP(PORT), TI_MISHAP(NAME), TI_MISHAP(SERVICE)};
// clang-format on
#undef TI_MISHAP
#undef TI_ERROR

ErrorClass class_of(int error) {
  int value = error_class(error);
  for (const ErrorClass& known : error_classes)
    if (known.value == value) return known;
  return {value, "an MPI error", nullptr, false};
}

}  // namespace

int error_class(int error) {
  QuietErrors quiet;
  int found = MPI_ERR_UNKNOWN;
  PMPI_Error_class(error, &found);
  return found;
}

// The libraries give what the file system said as MPI_ERR_OTHER too, or as MPI_ERR_FILE for a file's name.
bool is_mishap(const Call& call, int error) {
  ErrorClass known = class_of(error);
  bool has_handle = call.has(Role::file) || call.info.meaning == calls::Meaning::file_close;
  bool has_name =
      call.info.meaning == calls::Meaning::file_open || call.key.call == calls::CallId::File_delete;
  // Open MPI's way to say that it has no one-sided transport for these ranks.
  if (call.info.meaning == calls::Meaning::win_create && known.value == MPI_ERR_WIN) return true;
  if (!has_handle && !has_name) return known.is_mishap;
  return known.argument == nullptr || (has_name && known.value == MPI_ERR_FILE);
}

ErrorText::ErrorText(const Fault& fault, int error) {
  if (error == MPI_SUCCESS) {
    std::snprintf(text, sizeof text, "%s%s %s", fault.side, fault.argument, fault.problem);
    return;
  }
  ErrorClass known = class_of(error);
  if (fault.argument != nullptr)
    std::snprintf(text, sizeof text, "%s%s %s (%s)", fault.side, fault.argument, fault.problem, known.name);
  else if (known.argument != nullptr)
    std::snprintf(text, sizeof text, "%s is invalid (%s)", known.argument, known.name);
  else
    std::snprintf(text, sizeof text, "%s", known.name);
}

int64_t failure_label(const Fault& fault, int error) { return stream.label(ErrorText(fault, error).text); }

}  // namespace ti::runtime
