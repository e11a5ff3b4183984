/* Keeps one work-item busy for a time in proportion to `steps`. */
kernel void spin(global uint *word, uint steps) {
    uint x = steps;
    for (uint i = 0; i < steps; i++)
        x = (x ^ x >> 15) * 0x2c1b3c6dU + i;
    *word = x;
}
