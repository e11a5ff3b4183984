/* Each cell is the home of one particle: a position in sixteenths of a cell from there, and a velocity. It
 * strays two cells at most. */

kernel void start(global char4 *particles, global int *charge, uint width, uint top, uint rows) {
    const uint random = (uint)scramble(cell_number(width, top));
    particles[own_cell(width)] = (char4)((char)(random % 80 - 40), (char)(random / 80 % 80 - 40), 0, 0);
    charge[own_cell(width)] = 0;
}

kernel void deposit(global const char4 *particles, global int *charge, uint width, uint height) {
    const char4 particle = particles[own_cell(width)];
    const int x = clamp((int)get_global_id(0) + (particle.x + 40) / 16 - 2, 0, (int)width - 1);
    const int y = clamp((int)get_global_id(1) + (particle.y + 40) / 16 - 2, 0, (int)height - 1);
    atomic_inc(&charge[(size_t)y * width + x]);
}

/* A particle is pushed down the slope of the charge at its home, and pulled back there. */
kernel void push(global char4 *particles, global const int *charge, uint width, uint height) {
    const size_t x = get_global_id(0), y = get_global_id(1), i = own_cell(width);
    const int2 slope = (int2)((x + 1 < width ? charge[i + 1] : 0) - (x > 0 ? charge[i - 1] : 0),
                              (y + 1 < height ? charge[i + width] : 0) - (y > 0 ? charge[i - width] : 0));
    const int4 particle = convert_int4(particles[i]);
    /* Oclgrind gets clamp() of a vector wrong if its bounds are scalars. */
    const int2 velocity = clamp(particle.zw - slope - particle.xy / 8, (int2)-15, (int2)15);
    particles[i] = convert_char4((int4)(clamp(particle.xy + velocity, (int2)-40, (int2)39), velocity));
}
