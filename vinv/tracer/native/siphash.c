/* `_imp.source_hash`, which the Python recorder calls: SipHash with half of its key zero. */

#include "recorder.h"

static uint64_t rotated(uint64_t word, int by) { return word << by | word >> (64 - by); }

static void mix(uint64_t v[4], int rounds) {
    while (rounds--) {
        v[0] += v[1];
        v[2] += v[3];
        v[1] = rotated(v[1], 13) ^ v[0];
        v[3] = rotated(v[3], 16) ^ v[2];
        v[0] = rotated(v[0], 32) + v[3];
        v[2] += v[1];
        v[1] = rotated(v[1], 17) ^ v[2];
        v[3] = rotated(v[3], 21) ^ v[0];
        v[2] = rotated(v[2], 32);
    }
}

uint32_t keyed_hash(const char *data, size_t size) {
    uint64_t key = shared.hash_key, word = 0;
    uint64_t v[4] = {key ^ 0x736F6D6570736575, 0x646F72616E646F6D, key ^ 0x6C7967656E657261,
                     0x7465646279746573};
    for (size_t at = 0; at <= size; at++) {
        word |= at < size ? (uint64_t)(uint8_t)data[at] << at % 8 * 8 : (uint64_t)size << 56;
        if (at % 8 == 7 || at == size) {
            v[3] ^= word;
            mix(v, shared.hash_rounds);
            v[0] ^= word;
            word = 0;
        }
    }
    v[2] ^= 0xFF;
    mix(v, shared.hash_rounds + 2);
    return (uint32_t)(v[0] ^ v[1] ^ v[2] ^ v[3]);
}
