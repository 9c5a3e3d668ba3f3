// Waits and tests, in all their forms. Each comes down to the list of requests that it ended.

#include <algorithm>

#include "runtime/meanings/meanings.h"
#include "runtime/repeat.h"

namespace ti::runtime {
namespace {

using native::state::unfinished;

// The requests that one call has ended.
class Ended {
 public:
  explicit Ended(size_t most) : numbers_(2 * most) {}
  Ended(const Ended&) = delete;
  ~Ended() {
    // In this order, a loop gets the same numbers each time round.
    while (size_ > 0) requests.numbers.give_back(static_cast<int32_t>(numbers_[--size_]));
  }

  void add(Request& request, const MPI_Status& status, bool truncated) {
    if (request.number == no_request) return;
    int cancelled = 0;
    if (request.cancelling) PMPI_Test_cancelled(&status, &cancelled);
    if (cancelled != 0 || truncated)
      stream.set_state(request.record, cancelled != 0 ? native::state::cancelled : native::state::truncated);
    // MPICH 4.0 leaves stale values in the status of an MPI_Isendrecv.
    if (cancelled == 0 && request.second_number == no_request) note_arrival(request.record, status);
    numbers_[size_++] = std::exchange(request.number, no_request);
    if (request.second_number != no_request)
      numbers_[size_++] = std::exchange(request.second_number, no_request);
    request.cancelling = false;
  }

  std::span<const int64_t> numbers() const { return {numbers_.data(), size_}; }

  bool keeps_time = false;
  bool has_stranger = false;

 private:
  Scratch<int64_t> numbers_;
  size_t size_ = 0;
};

// A call on `count` requests, with what MPI is about to overwrite.
class Completion {
 public:
  Completion(Call& call, int count)
      : call_(call),
        count_(count),
        handles_(count),
        own_statuses_(call.has(Role::statuses) ? count : 1),
        awaited_(call.polls() ? 0 : 2 * static_cast<size_t>(count)),
        ended_(count) {
    std::copy_n(call.requests, count, handles_.data());
    if (*call.status == (call.has(Role::statuses) ? MPI_STATUSES_IGNORE : MPI_STATUS_IGNORE))
      *call.status = own_statuses_.data();
  }

  int run() {
    if (!call_.polls()) write_unfinished();
    return finish(call_.run());
  }

  // For a call that has been made elsewhere, on these handles.
  int finish(const MPI_Request* handles, int result) {
    std::copy_n(handles, count_, handles_.data());
    return finish(result);
  }

 private:
  int finish(int result) {
    error_ = result == MPI_SUCCESS ? result : error_class(result);
    if (error_ != MPI_SUCCESS && error_ != MPI_ERR_IN_STATUS && error_ != MPI_ERR_TRUNCATE &&
        !is_mishap(call_, result)) {
      take_back();
      return note_failure(call_, result);
    }
    end_requests();
    write_finished();
    return result;
  }

  uint16_t flags() const { return call_.polls() || call_.has(Role::indices) ? flag::timing_dependent : 0; }

  void write_unfinished() {
    for (int i = 0; i < count_; ++i) {
      const Request* request = requests.find(handles_[i], &call_.requests[i]);
      if (request == nullptr || request->number == no_request) continue;
      awaited_[awaited_size_++] = request->number;
      if (request->second_number != no_request) awaited_[awaited_size_++] = request->second_number;
    }
    if (awaited_size_ == 0) return;
    written_ = stream.wait(call_, flags(), unfinished, {awaited_.data(), awaited_size_});
    thread.in_flight = written_.record.offset;
  }

  void take_back() {
    if (awaited_size_ != 0) stream.withdraw(written_);
  }

  void end_request(int index, const MPI_Status& status) {
    int error = error_ == MPI_ERR_IN_STATUS && status.MPI_ERROR != MPI_SUCCESS ? error_class(status.MPI_ERROR)
                                                                               : error_;
    if (handles_[index] == MPI_REQUEST_NULL || error == MPI_ERR_PENDING) return;
    Request* request = requests.find(handles_[index], &call_.requests[index]);
    if (request != nullptr) ended_.add(*request, status, error == MPI_ERR_TRUNCATE);
    if (call_.info.meaning == calls::Meaning::request_status) return;
    ended_.has_stranger |= request == nullptr;
    if (request == nullptr) return;
    ended_.keeps_time |= request->keeps_time;
    if (request->persistent == nullptr || call_.requests[index] == MPI_REQUEST_NULL)
      requests.remove(*request);
  }

  void end_requests() {
    const MPI_Status* statuses = *call_.status;
    if (call_.has(Role::flag) && *call_.flag == 0 && error_ != MPI_ERR_IN_STATUS) return;
    if (call_.has(Role::outcount)) {
      for (int i = 0; *call_.outcount != MPI_UNDEFINED && i < *call_.outcount; ++i)
        end_request(call_.indices[i], statuses[i]);
    } else if (call_.has(Role::indices)) {
      if (*call_.indices >= 0 && *call_.indices < count_) end_request(*call_.indices, statuses[0]);
    } else {
      for (int i = 0; i < count_; ++i) end_request(i, statuses[i]);
    }
  }

  void write_finished() {
    std::span<const int64_t> numbers = ended_.numbers();
    bool as_written = !numbers.empty() && stream.is_last(written_) &&
                      std::ranges::equal(numbers, std::span(awaited_.data(), awaited_size_));
    if (as_written) {
      stream.set_state(written_.record, 0);
    } else {
      take_back();
      if (!numbers.empty())
        stream.wait(call_, flags(), 0, numbers);
      else if (call_.polls() && !ended_.keeps_time && !ended_.has_stranger)
        stream.poll(call_);
      else
        stream.note(call_, {});
    }
    if (ended_.keeps_time)
      stream.note(call_,
                  {.kind = Kind::io, .flags = flag::continued, .nanoseconds = call_.nanoseconds_so_far()});
    if (ended_.has_stranger)
      stream.note(call_, {.kind = Kind::unmodelled,
                          .flags = flag::continued,
                          .label = stream.label("its request comes from a call that is not recorded")});
  }

  Call& call_;
  int count_;
  int error_ = MPI_SUCCESS;  // A class.
  Scratch<MPI_Request> handles_;
  Scratch<MPI_Status> own_statuses_;
  Scratch<int64_t> awaited_;
  size_t awaited_size_ = 0;
  Written written_;
  Ended ended_;
};

Request* only_request(const Call& call) {
  return call.requests != nullptr ? requests.find(*call.requests, call.requests) : nullptr;
}

}  // namespace

void repeated_wait_failed(Key key, std::span<MPI_Request> places, const MPI_Request* handles,
                          MPI_Status* statuses, int error) {
  Call call(key.call, ticks());
  call.key.where = key.where;
  call.requests = places.data();
  call.status = &statuses;
  Completion(call, static_cast<int>(places.size())).finish(handles, error);
}

int meaning::complete(Call& call) {
  int count = call.has(Role::length) ? call.length : 1;
  if (count < 0 || (count > 0 && call.requests == nullptr)) {
    Fault fault{"", count < 0 ? "count" : "request", count < 0 ? "is negative" : "is null"};
    return perform(call, Note{.kind = Kind::failed, .label = failure_label(fault, MPI_SUCCESS)});
  }
  return Completion(call, count).run();
}

// The request stays with the program, and the call that frees it will find nothing left to wait for.
int meaning::request_status(Call& call) { return complete(call); }

int meaning::cancel(Call& call) {
  if (Request* request = only_request(call)) request->cancelling = true;
  return perform(call, Note{});
}

int meaning::request_free(Call& call) {
  Request* request = only_request(call);
  if (request == nullptr) return perform(call, Note{});
  // This is the last chance to learn what a receive matched, or whether it was cancelled.
  int is_complete = 0;
  MPI_Status status{};
  if (request->number != no_request) PMPI_Request_get_status(*call.requests, &is_complete, &status);
  int32_t numbers[] = {request->number, request->second_number};
  Ended ended(1);
  if (is_complete != 0) ended.add(*request, status, false);
  requests.remove(*request);
  if (numbers[0] == no_request) return perform(call, Note{});
  for (int32_t number : numbers) {
    if (number == no_request) continue;
    stream.note(call, {.kind = Kind::release,
                       .flags = number == numbers[0] ? uint16_t{0} : flag::continued,
                       .request = number});
    if (is_complete == 0) requests.numbers.give_back(number);
  }
  return call.run();
}

int meaning::generalized_request(Call& call) {
  int result = perform(call, Note{});
  if (result == MPI_SUCCESS) requests.add(call.requests).keeps_time = true;
  return result;
}

}  // namespace ti::runtime
