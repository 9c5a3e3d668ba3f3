// A derived type's signature is the sequence of basic types that it puts on the wire. Only a struct can mix
// types: every other constructor repeats its one old type, and so keeps that type's repeating pattern.

#include "runtime/datatypes.h"

#include "runtime/endings.h"
#include "runtime/stream.h"

namespace ti::runtime {
namespace {

using native::TypeRun;

constexpr int derived = -1;
constexpr size_t max_runs = 64;
// A program may make types of ever new sizes. Past this many, they are defined again.
constexpr size_t max_remembered = 4096;

HashMap<TypeInfo*> types;
HashMap<int64_t> numbers_by_content;

// SimGrid's codes. Fortran's default types share those of their C twins, as they do there.
int code_of(MPI_Datatype type) {
  // clang-format off
  const struct { MPI_Datatype type; int code; } table[] = {
      {MPI_DOUBLE, 0}, {MPI_INT, 1}, {MPI_CHAR, 2}, {MPI_SHORT, 3}, {MPI_LONG, 4}, {MPI_FLOAT, 5}, {MPI_BYTE, 6},
      {MPI_LONG_LONG, 7}, {MPI_SIGNED_CHAR, 8}, {MPI_UNSIGNED_CHAR, 9}, {MPI_UNSIGNED_SHORT, 10},
      {MPI_UNSIGNED, 11}, {MPI_UNSIGNED_LONG, 12}, {MPI_UNSIGNED_LONG_LONG, 13}, {MPI_LONG_DOUBLE, 14},
      {MPI_WCHAR, 15}, {MPI_C_BOOL, 16}, {MPI_INT8_T, 17}, {MPI_INT16_T, 18}, {MPI_INT32_T, 19},
      {MPI_INT64_T, 20}, {MPI_UINT8_T, 21}, {MPI_UINT16_T, 22}, {MPI_UINT32_T, 23}, {MPI_UINT64_T, 24},
      {MPI_C_FLOAT_COMPLEX, 25}, {MPI_C_DOUBLE_COMPLEX, 26}, {MPI_C_LONG_DOUBLE_COMPLEX, 27}, {MPI_AINT, 28},
      {MPI_OFFSET, 29}, {MPI_FLOAT_INT, 30}, {MPI_LONG_INT, 31}, {MPI_DOUBLE_INT, 32}, {MPI_SHORT_INT, 33},
      {MPI_2INT, 34}, {MPI_REAL, 38}, {MPI_LONG_DOUBLE_INT, 50}, {MPI_CXX_BOOL, 51}, {MPI_CXX_FLOAT_COMPLEX, 52},
      {MPI_CXX_DOUBLE_COMPLEX, 53}, {MPI_CXX_LONG_DOUBLE_COMPLEX, 54}, {MPI_PACKED, 57}, {MPI_COUNT, 59},
      {MPI_DOUBLE_PRECISION, 0}, {MPI_INTEGER, 1}, {MPI_LOGICAL, 1}, {MPI_CHARACTER, 2}, {MPI_COMPLEX, 25},
      {MPI_DOUBLE_COMPLEX, 26}, {MPI_2INTEGER, 34}, {MPI_2REAL, 35}, {MPI_2DOUBLE_PRECISION, 36},
#ifdef MPI_INTEGER8
      {MPI_REAL4, 39}, {MPI_REAL8, 40}, {MPI_COMPLEX8, 42}, {MPI_COMPLEX16, 43}, {MPI_INTEGER1, 45},
      {MPI_INTEGER2, 46}, {MPI_INTEGER4, 47}, {MPI_INTEGER8, 48},
#endif
#ifdef MPI_REAL16
      {MPI_REAL16, 41}, {MPI_COMPLEX32, 44},
#endif
  };
  // clang-format on
  for (auto [known, code] : table)
    if (known == type) return code;
  return derived;
}

int64_t size_of(MPI_Datatype type) {
  MPI_Count size = 0;
  return PMPI_Type_size_x(type, &size) == MPI_SUCCESS ? size : -1;
}

// How a type was made.
struct Envelope {
#if MPI_VERSION >= 4
  using Count = MPI_Count;
#else
  using Count = int;
#endif

  explicit Envelope(MPI_Datatype type) {
#if MPI_VERSION >= 4
    PMPI_Type_get_envelope_c(type, &integers, &addresses, &counts, &types, &combiner);
#else
    PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
#endif
  }

  bool is_predefined() const {
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
  }

  Count integers = 0;
  Count addresses = 0;
  Count counts = 0;
  Count types = 0;
  int combiner = MPI_COMBINER_NAMED;
};

// What a type was made from.
class Contents {
 public:
  Contents(MPI_Datatype type, const Envelope& envelope)
      : envelope_(envelope), integers_(envelope.integers), counts_(envelope.counts), types_(envelope.types) {
    Scratch<MPI_Aint> addresses(envelope.addresses);
#if MPI_VERSION >= 4
    int result =
        PMPI_Type_get_contents_c(type, envelope.integers, envelope.addresses, envelope.counts, envelope.types,
                                 integers_.data(), addresses.data(), counts_.data(), types_.data());
#else
    int result = PMPI_Type_get_contents(type, envelope.integers, envelope.addresses, envelope.types,
                                        integers_.data(), addresses.data(), types_.data());
#endif
    if (result != MPI_SUCCESS) envelope_.types = 0;
  }
  ~Contents() {
    for (MPI_Datatype& type : types())
      if (!Envelope(type).is_predefined()) PMPI_Type_free(&type);
  }

  std::span<MPI_Datatype> types() const { return {types_.data(), static_cast<size_t>(envelope_.types)}; }
  // Of a struct.
  int64_t block_length(size_t block) const {
    return envelope_.counts > 0 ? counts_[block + 1] : integers_[block + 1];
  }

 private:
  Envelope envelope_;
  Scratch<int> integers_;
  Scratch<MPI_Count> counts_;
  Scratch<MPI_Datatype> types_;
};

// Runs that, repeated, make a type's signature. No runs means that it is unknown, or too long.
struct Pattern {
  bool add(TypeRun run) {
    if (size > 0 && runs[size - 1].code == run.code)
      runs[size - 1].count += run.count;
    else if (size < max_runs)
      runs[size++] = run;
    else
      return false;
    return true;
  }

  bool repeat(const Pattern& part, int64_t total_bytes) {
    if (part.size == 0) return false;
    int64_t times = total_bytes / part.bytes;
    bytes += total_bytes;
    if (part.size == 1) return add({part.runs[0].code, part.runs[0].count * times});
    for (int64_t i = 0; i < times; ++i)
      for (const TypeRun& run : std::span(part.runs, part.size))
        if (!add(run)) return false;
    return true;
  }

  TypeRun runs[max_runs];
  size_t size = 0;
  int64_t bytes = 0;
};

Pattern pattern_of(MPI_Datatype type) {
  if (int code = code_of(type); code != derived) return {{{code, 1}}, 1, size_of(type)};
  Envelope envelope(type);
  if (envelope.is_predefined()) return {};
  Contents contents(type, envelope);
  if (contents.types().size() == 1) return pattern_of(contents.types()[0]);
  Pattern pattern;
  for (size_t block = 0; MPI_Datatype part : contents.types()) {
    int64_t bytes = contents.block_length(block++) * size_of(part);
    if (bytes > 0 && !pattern.repeat(pattern_of(part), bytes)) return {};
  }
  return pattern;
}

int64_t number_of(int code, int64_t size, std::span<const TypeRun> signature) {
  uint64_t content = mix(code, size);
  for (const TypeRun& run : signature) content = mix(mix(content, run.code), run.count);
  if (int64_t known = numbers_by_content.find(content); known != 0) return known;
  if (numbers_by_content.size() == max_remembered) numbers_by_content.release();
  numbers_by_content.set(content, stream.define_datatype(code, size, signature));
  return numbers_by_content.find(content);
}

TypeInfo* examine_derived(MPI_Datatype type) {
  QuietErrors quiet;  // The handle may be anything.
  int64_t size = size_of(type);
  if (size < 0) return nullptr;
  Envelope envelope(type);
  Pattern pattern = size > 0 ? pattern_of(type) : Pattern{};
  return create<TypeInfo>({.number = number_of(derived, size, {pattern.runs, pattern.size}),
                           .size = size,
                           .predefined = envelope.is_predefined(),
                           .committed = envelope.is_predefined() || envelope.combiner == MPI_COMBINER_DUP});
}

}  // namespace

TypeInfo* find_type(MPI_Datatype type) {
  if (TypeInfo* known = types.find(bits_of(type))) return known;
  if (type == MPI_DATATYPE_NULL || bits_of(type) == 0) return nullptr;
  int code = code_of(type);
  TypeInfo* info = code == derived
                       ? examine_derived(type)
                       : create<TypeInfo>({number_of(code, size_of(type), {}), size_of(type), true, true});
  if (info != nullptr) types.set(bits_of(type), info);
  return info;
}

int64_t bytes_spanned(MPI_Datatype type, int64_t count) {
  MPI_Count lower = 0;
  MPI_Count extent = 0;
  MPI_Count true_extent = 0;
  PMPI_Type_get_extent_x(type, &lower, &extent);
  PMPI_Type_get_true_extent_x(type, &lower, &true_extent);
  int64_t bytes = 0;
  if (count <= 0 || true_extent <= 0) return 0;
  if (__builtin_mul_overflow(count - 1, std::max<int64_t>(extent, 0), &bytes)) return INT64_MAX;
  return __builtin_add_overflow(bytes, lower + true_extent, &bytes) ? INT64_MAX : bytes;
}

bool stays_in_one_array(MPI_Datatype type) {
  Envelope envelope(type);
  if (envelope.is_predefined()) return true;
  for (int combiner :
       {MPI_COMBINER_STRUCT, MPI_COMBINER_HVECTOR, MPI_COMBINER_HINDEXED, MPI_COMBINER_HINDEXED_BLOCK})
    if (envelope.combiner == combiner) return false;
  return std::ranges::all_of(Contents(type, envelope).types(), stays_in_one_array);
}

int32_t forget_type(MPI_Datatype type) {
  TypeInfo* info = types.find(bits_of(type));
  if (info == nullptr) return -1;
  int32_t object = info->object;
  std::free(info);
  types.erase(bits_of(type));
  stream.forget(bits_of(type));
  return object;
}

}  // namespace ti::runtime
