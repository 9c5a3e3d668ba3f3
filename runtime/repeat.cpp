#include "runtime/repeat.h"

namespace ti::runtime {

void repeat_failed(Key key, uint8_t* record, native::Layout layout, int32_t request, const MPI_Status* status,
                   int error) {
  if (request == no_request && error_class(error) == MPI_ERR_TRUNCATE) {
    Stream::put_state(record, layout, native::state::truncated);
    if (status != nullptr) stream.put_received(record, layout, arrival_of(*status));
    return;
  }
  Stream::put_state(record, layout, native::state::withdrawn);
  requests.numbers.give_back(request);
  Call call(key.call, 0);
  call.key = key;
  note_failure(call, error);
}

}  // namespace ti::runtime
