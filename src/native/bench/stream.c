// The machine's own limit for moving memory between two processes over UDP on loopback.
//
//   stream BYTES PACKET_SIZE BATCH
//
// Packets go straight from one buffer into another, with no header and no checksum. A counter in shared
// memory keeps the sender from overflowing the receiver. Prints the time in nanoseconds, as one JSON line.
#define _GNU_SOURCE
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "measuring.h"

enum { LARGEST_BATCH = 64, BUFFER = 4 << 20, SECONDS_AT_MOST = 30 };

static size_t packets, packet_size, batch;
static char* memory;
static struct iovec parts[LARGEST_BATCH];
static struct mmsghdr headers[LARGEST_BATCH];

// Points the headers at the packets from `first` on, and returns how many those are.
static unsigned aim(size_t first, struct sockaddr_in* to) {
  size_t count = packets - first < batch ? packets - first : batch;
  for (size_t i = 0; i < count; i++) {
    parts[i] = (struct iovec){memory + (first + i) * packet_size, packet_size};
    headers[i].msg_hdr = (struct msghdr){to, to ? sizeof *to : 0, &parts[i], 1, 0, 0, 0};
  }
  return count;
}

static size_t done(int count) { return count > 0 ? count : 0; }

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  packet_size = strtoull(argv[2], 0, 10), batch = strtoull(argv[3], 0, 10);
  if (!packet_size || !batch || batch > LARGEST_BATCH) return 2;
  packets = strtoull(argv[1], 0, 10) / packet_size;

  struct sockaddr_in address;
  int receiver = loopback_socket(&address), sender = socket(AF_INET, SOCK_DGRAM, 0), room = BUFFER;
  socklen_t length = sizeof room;
  setsockopt(receiver, SOL_SOCKET, SO_RCVBUF, &room, length);
  getsockopt(receiver, SOL_SOCKET, SO_RCVBUF, &room, &length);
  size_t window = room / (2 * packet_size + 1024) * 3 / 4;  // the kernel charges more than a packet's size

  struct {
    _Atomic size_t ready, received;
  }* shared = mmap(0, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pid_t child = fork();
  alarm(SECONDS_AT_MOST);
  pin_to_allowed_cpu(!child);
  memory = memset(malloc(packets * packet_size), 1, packets * packet_size);
  if (!child) {
    shared->ready = 1;
    for (size_t count = 0; count < packets; shared->received = count)
      count += done(recvmmsg(receiver, headers, aim(count, 0), MSG_DONTWAIT, 0));
    return 0;
  }

  while (!shared->ready) relax();
  uint64_t start = now();
  for (size_t count = 0; count < packets;) {
    while (count > shared->received && count + batch > shared->received + window) relax();
    count += done(sendmmsg(sender, headers, aim(count, &address), 0));
  }
  while (shared->received < packets) relax();
  printf("{\"ns\": %lu}\n", now() - start);
  waitpid(child, 0, 0);
}
