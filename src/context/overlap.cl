/* Keeps one work-item busy for a time in proportion to `turns`. */
kernel void spin(global uint *word, uint turns) {
    uint x = turns;
    for (uint i = 0; i < turns; i++)
        x = (x ^ x >> 15) * 0x2c1b3c6dU + i;
    *word = x;
}
