#include "runtime/requests.h"

namespace ti::runtime {

Request& Requests::add(const MPI_Request* place, int32_t number, native::Record record) {
  Request* request = spare_.empty() ? create<Request>() : spare_.pop_back();
  *request = {.number = number,
              .record = record,
              .handle = bits_of(*place),
              .address = bits_of(place),
              .older = request,
              .newer = request};
  Request* oldest = by_handle_.find(request->handle);
  if (oldest == nullptr) {
    by_handle_.set(request->handle, request);
    return *request;
  }
  request->newer = oldest;
  request->older = oldest->older;
  request->older->newer = request;
  oldest->older = request;
  by_address_.set(request->address, request);
  return *request;
}

void Requests::rename(Request& request, const MPI_Request* place) {
  add(place, request.number, request.record).persistent = std::exchange(request.persistent, nullptr);
  remove(request);
}

void Requests::remove(Request& request) {
  if (by_address_.find(request.address) == &request) by_address_.erase(request.address);
  if (request.newer == &request)
    by_handle_.erase(request.handle);
  else if (by_handle_.find(request.handle) == &request)
    by_handle_.set(request.handle, request.newer);
  request.older->newer = request.newer;
  request.newer->older = request.older;
  if (request.persistent != nullptr) {
    request.persistent->list.release();
    std::free(request.persistent);
  }
  spare_.push_back(&request);
}

}  // namespace ti::runtime
