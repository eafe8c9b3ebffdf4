#include "sequencer/heap.hpp"

#include <algorithm>

namespace qpulink {
namespace {

constexpr uint64_t kListOverhead = 8;        // words
constexpr uint64_t kLeastGarbage = 1 << 11;  // words; little, so that the same cache lines are used again
constexpr size_t kKeptCapacity = 64;         // a freed list this short keeps its memory for the next

}  // namespace

Heap::Heap(const Words& registers, const std::vector<Words>& constants, uint64_t memory)
    : registers_(registers),
      limit_(memory / sizeof(Word) / 3) {  // a list that doubles needs 3 times its size
  for (const Words& words : constants) lists_.push_back({words, State::constant});
}

void Heap::make_room(uint64_t words) {
  words = std::min(words, uint64_t{1} << 62);
  if (used_ + words > collect_at_) {
    collect();
    if (used_ + words > limit_)
      trap("out of memory: the kernel's lists need " + std::to_string(used_ + words) +
           " elements, and the controller has room for " + std::to_string(limit_));
  }
  used_ += words;
  work_ += words;
}

Word Heap::create(uint64_t size) {
  make_room(std::max(size, size + kListOverhead));
  if (free_.empty()) {
    free_.push_back(lists_.size());
    lists_.emplace_back();
  }
  size_t index = free_.back();
  free_.pop_back();
  lists_[index].state = State::plain;
  lists_[index].words.resize(size);
  return kListTag | index;
}

void Heap::append(Word list, Word value) {
  make_room(1);
  write(list).push_back(value);
}

void Heap::extend(Word list, Word other) {
  size_t added = read(other).size();
  make_room(added);
  Words& words = write(list);
  words.resize(words.size() + added);
  std::copy_n(read(other).begin(), added, words.end() - ptrdiff_t(added));  // the two may be one list
}

Word Heap::pop(Word list, Word index, bool from_end) {
  Words& words = write(list);
  if (words.empty()) trap("pop from an empty list");
  auto place = words.begin() + ptrdiff_t(position(words, index, from_end));
  Word value = *place;
  work_ += uint64_t(words.end() - place);
  words.erase(place);
  return value;
}

Word Heap::repeat(Word list, int64_t times) {
  uint64_t size;
  if (__builtin_mul_overflow(read(list).size(), uint64_t(std::max<int64_t>(times, 0)), &size))
    size = UINT64_MAX;
  Word result = create(size);
  const Words& from = read(list);
  Words& to = write(result);
  for (auto end = to.begin(); end != to.end();) end = std::ranges::copy(from, end).out;
  return result;
}

Word Heap::slice(Word list, int64_t start, int64_t stop, int64_t step) {
  if (step == 0) trap("a slice's step cannot be zero");
  int64_t size = std::ssize(read(list));
  step = std::clamp(step, -size - 1, size + 1);
  auto bound = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + size : index, step < 0 ? -1 : 0,
                               step < 0 ? size - 1 : size);
  };
  start = bound(start);
  int64_t distance = step < 0 ? start - bound(stop) : bound(stop) - start;
  Word result = create(distance > 0 ? uint64_t((distance - 1) / std::abs(step) + 1) : 0);
  const Words& from = read(list);
  for (Word& word : write(result)) word = from[size_t(std::exchange(start, start + step))];
  return result;
}

void Heap::refuse_index(Word index, size_t size) {
  trap("index " + std::to_string(as_integer(index)) + " is out of range for a length of " +
       std::to_string(size));
}

void Heap::prepare_to_change(List& list) {
  if (list.state == State::constant) trap("a captured list cannot be changed; change a copy of it");
  originals_.emplace_back(size_t(&list - lists_.data()), list.words);
  work_ += list.words.size();
  list.state = State::changed;
}

void Heap::checkpoint() {
  collect();
  for (List& list : lists_)
    if (list.state == State::plain) list.state = State::saved;
}

void Heap::rewind() {
  for (auto& [index, words] : originals_) lists_[index] = {std::move(words), State::saved};
  originals_.clear();
}

void Heap::collect() {
  // A constant or saved list stays, and reaches only its own kind.
  std::vector<const Words*> unvisited{&registers_};
  for (const auto& [index, original] : originals_) unvisited.push_back(&lists_[index].words);
  while (!unvisited.empty()) {
    const Words& words = *unvisited.back();
    unvisited.pop_back();
    for (Word word : words) {
      List* list = try_find(word);
      if (list && list->state == State::plain && !std::exchange(list->reached, true))
        unvisited.push_back(&list->words);
    }
  }
  used_ = 0;
  for (size_t index = 0; index < lists_.size(); index++) {
    List& list = lists_[index];
    if (list.state == State::plain && !std::exchange(list.reached, false)) {
      list.state = State::free;
      if (list.words.capacity() > kKeptCapacity) list.words = Words();
      free_.push_back(index);
    }
    if (list.state != State::free) used_ += list.words.size() + kListOverhead;
  }
  collect_at_ = std::min(2 * used_ + registers_.size() + lists_.size() + kLeastGarbage, limit_);
}

}  // namespace qpulink
