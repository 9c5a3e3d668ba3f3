// The index hashes each item by its own envelope, wildcards included. So a message finds its receive by
// looking up the four envelopes that could match it. The other way round, a wildcard finds its message in an
// ordered set, which lists each message under the three wildcards that would match it.

#include "semantics/matching.h"

#include <algorithm>
#include <bit>
#include <cassert>

namespace ti::semantics {
namespace {

// The bits of a form say which parts of an envelope are wildcards.
constexpr size_t forms = 4;

size_t form_of(const Envelope& envelope) {
  return (envelope.source == any_source ? 1 : 0) | (envelope.tag == any_tag ? 2 : 0);
}

Envelope in_form(const Envelope& envelope, size_t form) {
  return {envelope.context, (form & 1) != 0 ? any_source : envelope.source,
          (form & 2) != 0 ? any_tag : envelope.tag};
}

// Right also after the counter has wrapped.
bool older(const Pending* a, const Pending* b) { return static_cast<int32_t>(a->order - b->order) < 0; }

}  // namespace

bool MatchIndex::Alias::operator<(const Alias& other) const {
  if (wildcard != other.wildcard) return wildcard < other.wildcard;
  return other.item != nullptr && (item == nullptr || older(item, other.item));
}

// Consecutive sources get consecutive buckets, which is the order that collectives visit them in.
TI_INLINE MatchIndex::Bucket& MatchIndex::bucket_of(const Envelope& envelope) {
  uint64_t channel = (envelope.context + static_cast<uint64_t>(envelope.tag)) * 0x9e3779b97f4a7c15 >> 32;
  auto source = static_cast<uint64_t>(envelope.source);
  uint64_t lap = source >> std::countr_zero(buckets_.size());
  return buckets_[(channel + source + lap * 0x9e3779b1) & (buckets_.size() - 1)];
}

void MatchIndex::add_aliases(Pending* item) {
  for (size_t form = 1; form < forms; ++form) aliases_.insert({in_form(*item, form), item});
}

void MatchIndex::push(Pending* item) {
  item->order = next_order_++;
  ++of_form_[form_of(*item)];
  if (++size_ > buckets_.size())
    for (Bucket& old : std::exchange(buckets_, std::vector<Bucket>(buckets_.size() * 4)))
      old.drain([&](Pending* moved) { bucket_of(*moved).push(moved); });
  bucket_of(*item).push(item);
  if (!aliases_.empty()) add_aliases(item);
}

// The oldest item with just this envelope.
TI_INLINE MatchIndex::Place MatchIndex::locate(const Envelope& envelope) {
  Place place{&bucket_of(envelope)};
  for (place.item = place.bucket->front(); place.item != nullptr && envelope != *place.item;)
    place.previous = std::exchange(place.item, place.item->next_to_match);
  return place;
}

MatchIndex::Place MatchIndex::locate_by_wildcard(const Envelope& wildcard) {
  assert(!holds_wildcard() && "only a receive has a wildcard, and it looks among sends");
  if (aliases_.empty())
    for (const Bucket& bucket : buckets_)
      for (Pending* item = bucket.front(); item != nullptr; item = item->next_to_match) add_aliases(item);
  auto oldest = aliases_.lower_bound({wildcard, nullptr});
  return oldest != aliases_.end() && oldest->wildcard == wildcard ? locate(*oldest->item) : Place();
}

Pending* MatchIndex::search(const Envelope& wanted, bool remove) {
  Place best = wanted.has_wildcard() ? locate_by_wildcard(wanted) : locate(wanted);
  for (size_t form = 1; holds_wildcard() && form < forms; ++form) {
    if (of_form_[form] == 0) continue;
    Place rival = locate(in_form(wanted, form));
    if (rival.item != nullptr && (best.item == nullptr || older(rival.item, best.item))) best = rival;
  }
  if (best.item == nullptr || !remove) return best.item;
  --size_;
  --of_form_[form_of(*best.item)];
  for (size_t form = 1; !aliases_.empty() && form < forms; ++form)
    aliases_.erase({in_form(*best.item, form), best.item});
  return best.bucket->remove_after(best.previous);
}

std::vector<Pending*> MatchIndex::take_all() {
  std::vector<Pending*> items;
  for (Bucket& bucket : buckets_) bucket.drain([&](Pending* item) { items.push_back(item); });
  std::ranges::sort(items, older);
  *this = {};
  return items;
}

}  // namespace ti::semantics
