// Plays traffic into a core under CXXRTL. compiled.py defines the macros and mirrors the structs.
// FEEDS(DO) expands to DO(number, port) for the position stream and each side stream.
#include <cstdint>
#include <cstring>

using Top = cxxrtl_design::p_top;

struct Feed {
  uint64_t address, count, idle;  // Of its beats; and its chance of idling, out of 2^16.
};

struct Job {
  const Feed *feeds;
  const uint8_t *data, *last;
  const uint64_t *user;
  uint8_t *out_data, *out_last;
  uint64_t *out_user;
  uint64_t data_count, out_count;
  uint64_t data_idle, stall;  // Chances, out of 2^16.
  uint64_t seed, timeout, drain, cycle_limit;
  uint64_t received, status;  // Results.
};

enum Outcome { FINISHED, STOPPED, HUNG, UNSTABLE, SURPLUS };

namespace {

// A port that is a register is a `wire`. Any other is a `value`, which `eval` computes.
template <size_t N> const cxxrtl::value<N> &now(const cxxrtl::value<N> &port) { return port; }
template <size_t N> const cxxrtl::value<N> &now(const cxxrtl::wire<N> &port) { return port.curr; }

template <size_t N> void load(cxxrtl::value<N> &port, const uint8_t *beats, uint64_t index) {
  std::memcpy(port.data, beats + index * (N / 8), N / 8);
}

template <size_t N> void scramble(cxxrtl::value<N> &port, uint64_t noise) {
  std::memset(port.data, noise >> 56, N / 8);
}

template <size_t N> void store(const cxxrtl::value<N> &port, uint8_t *beats, uint64_t index) {
  std::memcpy(beats + index * (N / 8), port.data, N / 8);
}

uint64_t next_random(uint64_t &state) {  // Marsaglia's xorshift.
  state ^= state << 13, state ^= state >> 7, state ^= state << 17;
  return state;
}

// Plays one feed.
struct Source {
  const Feed feed;
  uint64_t sent = 0;
  bool offering = false;

  template <size_t N> void drive(cxxrtl::value<1> &valid, cxxrtl::value<N> &data, uint64_t &random) {
    if (!offering) {
      const uint64_t noise = next_random(random);
      offering = sent < feed.count && (noise & 0xFFFF) >= feed.idle;
      if (offering) load(data, reinterpret_cast<const uint8_t *>(feed.address), sent);
      else scramble(data, noise);
    }
    valid.set(offering);
  }

  bool taken(const cxxrtl::value<1> &ready) {
    if (!offering || !ready) return false;
    sent++, offering = false;
    return true;
  }
};

#define START(n, port) Source source_##n{j.feeds[n]}; top.p_##port##__tvalid.set(false);
#define DRIVE(n, port) source_##n.drive(top.p_##port##__tvalid, top.p_##port##__tdata, random);
#define SAMPLE(n, port) if (source_##n.taken(now(top.p_##port##__tready))) quiet = 0;

// Evaluates a rising edge, after which the outputs are those just before it until `commit`. Nothing
// happens on the falling edge, so a design that settles in one pass need not evaluate that.
void rise(Top &top, bool settles) {
  if (!settles) {
    top.p_aclk.set(false);
    top.step();
  }
  top.prev_p_aclk.set(false);
  top.p_aclk.set(true);
  top.eval();
}

// Inlined whole, so that the compiler drops the test of whether each register changed.
__attribute__((flatten)) void commit(Top &top) {
  cxxrtl::observer nobody;
  top.commit(nobody);
}

}  // namespace

extern "C" Top *create() { return new Top; }

extern "C" void destroy(Top *top) { delete top; }

// Starts with one cycle of reset, whatever the core holds.
extern "C" int play(Top *core, Job *job) {
  Top &top = *core;
  const Job j = *job;
  const bool settles = top.eval();
  top.p_aresetn.set(false);
  FEEDS(START)
  top.p_s__axis__tvalid.set(false);
  rise(top, settles);
  commit(top);
  top.p_aresetn.set(true);

  uint64_t random = j.seed * 0x9E3779B97F4A7C15 | 1;
  uint64_t sent = 0, received = 0, quiet = 0, drained = 0;
  bool sending = false, stalled = false;
  auto held = now(top.p_m__axis__tdata);
  bool held_last = false;
  uint64_t held_user = 0;
  Outcome outcome = STOPPED;

  for (uint64_t cycle = 0; cycle < j.cycle_limit && outcome == STOPPED; cycle++) {
    const uint64_t noise = next_random(random);
    FEEDS(DRIVE)
    if (!sending) {
      sending = sent < j.data_count && (noise >> 16 & 0xFFFF) >= j.data_idle;
      if (sending) load(top.p_s__axis__tdata, j.data, sent);
      else scramble(top.p_s__axis__tdata, noise);
      top.p_s__axis__tlast.set<bool>(sending ? j.last[sent] : noise >> 48 & 1);
#if USER_BITS
      top.p_s__axis__tuser.set<uint64_t>(sending ? j.user[sent] : noise >> (64 - USER_BITS));
#endif
    }
    const bool ready = (noise >> 32 & 0xFFFF) >= j.stall;
    top.p_s__axis__tvalid.set(sending);
    top.p_m__axis__tready.set(ready);
    rise(top, settles);

    quiet++;
    FEEDS(SAMPLE)
    if (sending && now(top.p_s__axis__tready)) sent++, sending = false, quiet = 0;

    const bool valid = bool(now(top.p_m__axis__tvalid)), last = bool(now(top.p_m__axis__tlast));
    const auto &data = now(top.p_m__axis__tdata);
    uint64_t user = 0;
#if OUTPUT_USER_BITS
    user = now(top.p_m__axis__tuser).get<uint64_t>();
#endif
    if (stalled && !(valid && data == held && last == held_last && user == held_user)) {
      outcome = UNSTABLE;
    } else if (received == j.out_count) {
      if (valid) outcome = SURPLUS;
      else if (++drained == j.drain) outcome = FINISHED;
    } else if (valid && ready) {
      store(data, j.out_data, received);
      j.out_last[received] = last, j.out_user[received] = user;
      received++, quiet = 0;
    } else if (quiet > j.timeout) {
      outcome = HUNG;
    }
    if ((stalled = valid && !ready)) held = data, held_last = last, held_user = user;

    job->status = now(top.p_status__saturated).get<unsigned>() |
                  now(top.p_status__bad__position).get<unsigned>() << 1 |
                  now(top.p_status__short__vector).get<unsigned>() << 2;
    commit(top);
  }
  job->received = received;
  return outcome;
}
