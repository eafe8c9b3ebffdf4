// Converts a call's payloads between the aligned layout and the packed one: values end to end, with no
// padding and no counts. A vector takes whatever the other values leave, so each payload has one at most.
#pragma once

#include <utility>

#include "wire/payload.hpp"

namespace qpulink {

// A reply is converted after its request, which has the sizes of the output vectors. A result lasts until the
// next of its kind. These throw a MarshalFault.
class PackedCodec {
 public:
  explicit PackedCodec(Signature signature) : signature_(std::move(signature)) {}

  Bytes pack_request(Bytes aligned) { return pack(request_fields(), aligned); }
  Bytes unpack_request(Bytes packed) { return unpack(request_fields(), packed); }
  Bytes pack_reply(Bytes aligned) { return pack(reply_fields(), aligned); }
  Bytes unpack_reply(Bytes packed) { return unpack(reply_fields(), packed); }

 private:
  // In a request an output vector is its count, and in a reply its elements.
  struct Field {
    Type type;
    std::optional<uint64_t> count{};

    bool is_open() const { return type.shape == Shape::list || type.shape == Shape::array; }
    Scalar word() const { return type.shape == Shape::out ? Scalar::i64 : type.scalar; }
    size_t size() const { return count ? packed_size(type.scalar, *count) : size_of(word()); }
  };

  const std::vector<Field>& request_fields() {
    outputs_.clear();
    fields_.clear();
    for (Type type : signature_.parameters) fields_.push_back({type});
    return fields_;
  }

  const std::vector<Field>& reply_fields() {
    fields_.clear();
    for (Type type : signature_.results) fields_.push_back({type});
    fields_.insert(fields_.end(), outputs_.begin(), outputs_.end());
    return fields_;
  }

  Bytes pack(const std::vector<Field>& fields, Bytes aligned) {
    PayloadReader reader(aligned);
    packed_.clear();
    for (const Field& field : fields) {
      Elements elements = field.is_open() ? reader.vector(field.type.scalar)
                          : field.count   ? reader.elements(field.type.scalar, *field.count)
                                          : reader.elements(field.word(), 1);
      packed_.insert(packed_.end(), elements.data,
                     elements.data + packed_size(elements.scalar, elements.count));
      if (field.type.shape == Shape::out && !field.count) outputs_.push_back({field.type, elements[0]});
    }
    reader.finish();
    return packed_;
  }

  Bytes unpack(const std::vector<Field>& fields, Bytes packed) {
    size_t fixed = 0;
    for (const Field& field : fields) fixed += field.is_open() ? 0 : field.size();
    auto refuse = [size = packed.size()] {
      throw MarshalFault("a packed payload of " + std::to_string(size) +
                         " bytes does not match the signature");
    };
    if (fixed > packed.size()) refuse();
    size_t spare = packed.size() - fixed;
    aligned_.clear();
    for (const Field& field : fields) {
      Scalar scalar = field.count ? field.type.scalar : field.word();
      size_t size = field.is_open() ? std::exchange(spare, spare % size_of(scalar)) : field.size();
      if (field.is_open()) aligned_.count(scalar == Scalar::boolean ? 8 * size : size / size_of(scalar));
      if (field.type.shape == Shape::out && !field.count)
        outputs_.push_back({field.type, std::min(load<Word>(packed.data()), Word{8 * kMaxPayload + 1})});
      if (spare && field.is_open()) refuse();
      aligned_.pack(scalar == Scalar::boolean ? Scalar::i8 : scalar, size / size_of(scalar), packed.data());
      packed = packed.subspan(size);
    }
    if (spare) refuse();
    return aligned_.bytes();
  }

  Signature signature_;
  std::vector<Field> fields_, outputs_;
  std::vector<std::byte> packed_;
  PayloadWriter aligned_;
};

}  // namespace qpulink
