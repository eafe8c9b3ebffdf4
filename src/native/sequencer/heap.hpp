// A kernel's lists.
//
// A list lives while a register reaches it. Words carry no types, so the collector takes any word that looks
// like a list for one: at worst it keeps some garbage. A checkpoint copies nothing; a list that it covers is
// copied when a shot first changes it.
#pragma once

#include <utility>

#include "program/instructions.hpp"
#include "sequencer/trap.hpp"

namespace qpulink {

inline bool is_list(Word word) { return (word & kTagMask) == kListTag; }

class Heap {
 public:
  using Words = std::vector<Word>;

  // `constants` become the first lists, and cannot be changed.
  Heap(const Words& registers, const std::vector<Words>& constants, uint64_t memory);

  // These two may collect, and `create` moves the lists: take references afterwards.
  Word create(uint64_t size);
  void make_room(uint64_t words);

  const Words& read(Word list) { return find(list).words; }

  Words& write(Word list) {
    List& found = find(list);
    if (found.state != State::plain && found.state != State::changed) prepare_to_change(found);
    return found.words;
  }

  // The operations that make or resize lists.
  void append(Word list, Word value);
  void extend(Word list, Word other);
  Word pop(Word list, Word index, bool from_end);
  Word repeat(Word list, int64_t times);
  Word slice(Word list, int64_t start, int64_t stop, int64_t step);

  static size_t position(const Words& words, Word index, bool from_end) {
    Word position = from_end && as_integer(index) < 0 ? index + words.size() : index;
    if (position >= words.size()) refuse_index(index, words.size());
    return position;
  }

  void checkpoint();
  void rewind();

  // The words that were made or moved since this was last asked.
  int64_t take_work() { return int64_t(std::exchange(work_, 0)); }

 private:
  enum class State : uint8_t { free, plain, constant, saved, changed };

  struct List {
    Words words;
    State state = State::plain;
    bool reached = false;
  };

  List* try_find(Word word) {
    Word index = word - kListTag;
    return index < lists_.size() && lists_[index].state != State::free ? &lists_[index] : nullptr;
  }

  List& find(Word word) {
    List* list = try_find(word);
    if (!list) trap("the program is corrupt: a register holds no list");
    return *list;
  }

  [[noreturn]] static void refuse_index(Word index, size_t size);
  void prepare_to_change(List& list);
  void collect();

  const Words& registers_;
  std::vector<List> lists_;
  std::vector<size_t> free_;
  std::vector<std::pair<size_t, Words>> originals_;        // of the lists that this shot changed
  uint64_t limit_, used_ = 0, collect_at_ = 0, work_ = 0;  // in words
};

}  // namespace qpulink
